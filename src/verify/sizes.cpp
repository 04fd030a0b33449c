#include "verify/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/checked.h"
#include "facts/inference.h"

namespace cleave::verification {
namespace {

constexpr size_t kMostSets = 64;
/// Inputs of more elements are not drawn, unless the model allows no smaller ones.
constexpr double kMostElements = 1 << 26;
constexpr int64_t kPrimes[] = {3, 5, 2, 7, 11, 13};

/// An extent at which some cut changes, and the input dimensions that may decide its axis.
using namespace facts;

using Edge = std::pair<int64_t, std::set<std::string>>;

class EdgeFinder {
 public:
  explicit EdgeFinder(const onnx::Document& document)
      : facts_([&](const StoredTensor& tensor) { return document.read_numbers(tensor); }),
        opset_(document.model().standard_opset()) {
    const Model& model = document.model();
    for (const Port& port : model.graph->inputs) {
      if (port.declaration->type.is_tensor()) {
        facts_.set(port.value, facts_.of_input(port.declaration->type));
      }
    }
    visit(*model.graph);
    for (const Function& function : model.functions) visit(*function.body);
  }

  std::set<Edge> edges;

 private:
  void visit(const Graph& graph) {
    for (const Initializer& initializer : graph.initializers) {
      facts_.set(initializer.value, facts_.of_constant(*initializer.value->initializer));
    }
    for (const Node* node : graph.nodes) {
      for (const Graph* subgraph : node->subgraphs()) visit(*subgraph);
      if (node->is("Split") || node->is("SplitToSequence")) note_cut(*node);
      facts_.infer(*node, opset_, 0);
    }
  }

  std::vector<int64_t> extents_for(const Node& node) {
    const Attribute* attribute = node.find("split");
    const auto sizes = attribute ? attribute->integers : facts_.integers(node.input(1));
    if (sizes && facts_[node.input(1)].rank() != 0) return {checked_sum(*sizes).value_or(0)};
    const int64_t step = sizes ? sizes->front() : std::ssize(node.outputs);
    if (step <= 1 || static_cast<double>(step) > kMostElements) return {};
    return {step - 1, step, step + 1, 2 * step, 2 * step + 1};
  }

  void note_cut(const Node& node) {
    std::set<std::string> names;
    if (const std::optional<Shape>& shape = facts_[node.input(0)].shape) {
      const int64_t axis = node.integer("axis").value_or(0);
      const auto index = static_cast<size_t>(axis < 0 ? axis + std::ssize(*shape) : axis);
      if (index >= shape->size() || (*shape)[index].constant()) return;
      names = facts_.dims().deciding_names((*shape)[index]);
    }
    for (const int64_t extent : extents_for(node)) {
      if (extent > 0) edges.emplace(extent, names);
    }
  }

  Inference facts_;
  int64_t opset_;
};

/// Calls `visit(port, axis)` on each dimension of the ports that is not a number.
void for_each_symbolic(const std::vector<Port>& ports, const auto& visit) {
  for (const Port& port : ports) {
    const std::optional<std::vector<StoredDim>>& shape = port.declaration->type.shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      if ((*shape)[axis].value.value_or(-1) < 0) visit(port, axis);
    }
  }
}

Sizes pinned_sizes(const std::vector<Port>& inputs, const Graph& second) {
  Sizes pinned;
  for_each_symbolic(inputs, [&](const Port& port, size_t axis) {
    for (const auto& [value, declaration] : second.inputs) {
      const std::optional<std::vector<StoredDim>>& shape = declaration->type.shape;
      const bool is_same =
          value->name == port.value->name || value->name == port.value->name + ".0";
      if (is_same && shape && axis < shape->size() && (*shape)[axis].value >= 0) {
        pinned[dimension_name(port, axis)] = *(*shape)[axis].value;
      }
    }
  });
  return pinned;
}

double count_elements(const std::vector<Port>& inputs, const Sizes& sizes) {
  double total = 0;
  for (const Port& port : inputs) {
    const std::vector<StoredDim> shape =
        port.declaration->type.shape.value_or(std::vector<StoredDim>{});
    double count = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      count *= static_cast<double>(shape[axis].value >= 0 ? *shape[axis].value
                                                          : sizes.at(dimension_name(port, axis)));
    }
    total += count;
  }
  return total;
}

}  // namespace

std::string dimension_name(const Port& port, size_t axis) {
  const std::string& name = (*port.declaration->type.shape)[axis].name;
  return is_placeholder(name) ? fmt::format("{}[{}]", port.value->name, axis) : name;
}

std::vector<Sizes> sizes_to_try(const onnx::Document& first, const Graph& second) {
  const std::vector<Port> inputs = required_inputs(*first.model().graph);
  const Sizes pinned = pinned_sizes(inputs, second);
  std::set<std::string> names;
  for_each_symbolic(
      inputs, [&](const Port& port, size_t axis) { names.insert(dimension_name(port, axis)); });

  std::vector<Sizes> sets;
  const auto add = [&](const auto& size_of) {
    Sizes sizes = pinned;
    for (const std::string& name : names) sizes.try_emplace(name, size_of(name));
    const bool is_small = sets.empty() || count_elements(inputs, sizes) <= kMostElements;
    if (is_small && sets.size() < kMostSets && std::ranges::count(sets, sizes) == 0) {
      sets.push_back(std::move(sizes));
    }
  };
  // Dimensions with different names may still have to be equal, and 32 suits strided networks.
  for (const int64_t size : {1, 7, 32}) add([&](const std::string&) { return size; });
  add([next = std::make_shared<size_t>()](const std::string&) {
    return kPrimes[(*next)++ % std::size(kPrimes)];
  });
  for (const Edge& edge : EdgeFinder(first).edges) {
    const auto& [extent, deciding] = edge;
    for (const std::string& varied : deciding.empty() ? names : deciding) {
      add([&](const std::string& name) { return name == varied ? edge.first : 2; });
    }
    if (extent <= 32) add([&](const std::string&) { return edge.first; });
  }
  return sets;
}

}  // namespace cleave::verification
