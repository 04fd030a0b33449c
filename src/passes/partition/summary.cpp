#include "passes/partition/summary.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/checked.h"
#include "base/element_table.h"

namespace cleave::partition {
namespace {

using namespace ir;

class Scale {
 public:
  void add(const Graph& graph) {
    for (const Initializer& initializer : graph.initializers) add(*initializer.value->initializer);
    for (const Node* node : graph.nodes) {
      for (const Attribute* attribute : node->attributes) {
        for (const StoredTensor* tensor : attribute->tensors) add(*tensor);
        for (const Graph* subgraph : attribute->graphs) add(*subgraph);
      }
    }
  }

  /// A model may claim sizes that no file could hold.
  int64_t bytes() const { return static_cast<int64_t>(std::min(bytes_, 0x1p62)); }

 private:
  void add(const StoredTensor& tensor) {
    if (!seen_.insert(&tensor).second) return;
    for (const StoredTensor* part : tensor.sparse_parts) add(*part);
    if (!tensor.sparse_parts.empty()) return;
    const auto elements = static_cast<double>(checked_product(tensor.dims).value_or(0));
    bytes_ += std::ceil(elements * info_of(tensor.type).bits / 8);
  }

  std::unordered_set<const StoredTensor*> seen_;
  double bytes_ = 0;
};

Report::Crossing describe(const Port& port) {
  const StoredType& type = port.declaration->type;
  Report::Crossing crossing{port.value->name, std::string(name_of(type.element))};
  if (!type.shape) return crossing;
  crossing.shape.emplace();
  for (const StoredDim& dim : *type.shape) crossing.shape->push_back(dim.value);
  return crossing;
}

}  // namespace

int64_t weight_bytes(const Model& model) {
  Scale scale;
  scale.add(*model.graph);
  for (const Function& function : model.functions) scale.add(*function.body);
  return scale.bytes();
}

Report::Rest summarize(const Model& engine, const Model& rest, int64_t whole_bytes) {
  Report::Rest summary{.engine_nodes = std::ssize(engine.graph->nodes),
                       .rest_nodes = std::ssize(rest.graph->nodes),
                       .engine_bytes = weight_bytes(engine),
                       .rest_bytes = weight_bytes(rest),
                       .whole_bytes = whole_bytes};
  for (const Port& port : rest.graph->inputs) {
    if (port.value->is_output) summary.crossing.push_back(describe(port));
  }
  return summary;
}

}  // namespace cleave::partition
