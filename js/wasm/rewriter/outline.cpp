// A model's graph as JSON, for the page to draw. js/src/rewriter/outline.ts has the types.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/json.h"
#include "base/refusal.h"
#include "onnx/document.h"
#include "onnx/file_source.h"
#include "onnx/memory_storage.h"

namespace cleave {
namespace {

using namespace ir;

class Outliner {
 public:
  explicit Outliner(const onnx::Document& document) : document_(document) {}

  Json outline() && {
    const Model& model = document_.model();
    add(*model.graph, -1);
    Json values = Json::array();
    for (const Value& value : model.values) values.push_back(describe(value));
    std::set<std::string> weights;
    for (const StoredTensor* tensor : onnx::external_tensors(model)) {
      weights.insert(tensor->external->location);
    }
    return {{"graphs", std::move(graphs_)},
            {"nodes", std::move(nodes_)},
            {"values", std::move(values)},
            {"weights", weights}};
  }

 private:
  template <typename Items, typename Projection = std::identity>
  static Json ids_of(const Items& items, Projection value_in = {}) {
    Json ids = Json::array();
    for (const auto& item : items) {
      if (const Value* value = std::invoke(value_in, item)) ids.push_back(value->id);
    }
    return ids;
  }

  void add(const Graph& graph, int64_t owner) {
    const size_t index = graphs_.size();
    graphs_.push_back({{"owner", owner},
                       {"role", graph.role},
                       {"inputs", ids_of(graph.inputs, &Port::value)},
                       {"outputs", ids_of(graph.outputs, &Port::value)}});
    for (const Node* node : graph.nodes) {
      if (node->is("Constant")) continue;
      const int64_t place = std::ssize(nodes_);
      nodes_.push_back({{"op", node->qualified_op()},
                        {"name", node->name},
                        {"graph", index},
                        {"inputs", ids_of(node->inputs)},
                        {"outputs", ids_of(node->outputs)}});
      for (const Graph* subgraph : node->subgraphs()) add(*subgraph, place);
    }
  }

  Json describe(const Value& value) const {
    Json json{{"name", value.name}};
    if (value.stored && value.stored->type.is_sequence) json["list"] = true;
    if (value.initializer) json["constant"] = text_of(*value.initializer);
    if (value.producer && value.producer->is("Constant") && !value.producer->attributes.empty()) {
      json["constant"] = text_of(*value.producer->attributes.front());
    }
    return json;
  }

  std::string text_of(const Attribute& constant) const {
    if (!constant.tensors.empty()) return text_of(*constant.tensors.front());
    if (constant.kind == Attribute::Kind::kInt) return fmt::to_string(constant.integer);
    const bool is_short =
        constant.kind == Attribute::Kind::kInts && std::ssize(constant.integers) <= kMostNumbers;
    return is_short ? fmt::format("[{}]", fmt::join(constant.integers, ", ")) : "constant";
  }

  /// The numbers, or their shape if they are many.
  std::string text_of(const StoredTensor& tensor) const {
    const bool is_short = checked_product(tensor.dims).value_or(INT64_MAX) <= kMostNumbers;
    const auto bytes = is_short ? document_.read_numbers(tensor) : std::nullopt;
    if (!bytes) return fmt::format("<{}>", fmt::join(tensor.dims, "×"));
    std::vector<std::string> numbers;
    const size_t width = byte_width(tensor.type);
    for (size_t at = 0; at < bytes->size(); at += width) {
      numbers.push_back(number_text(tensor.type, bytes->substr(at, width)));
    }
    const std::string text = fmt::to_string(fmt::join(numbers, ", "));
    return tensor.dims.empty() ? text : "[" + text + "]";
  }

  static constexpr int64_t kMostNumbers = 4;

  const onnx::Document& document_;
  Json graphs_ = Json::array();
  Json nodes_ = Json::array();
};

}  // namespace
}  // namespace cleave

/// Needs no external weights. Null for a file that is no model; valid until the next call.
extern "C" const char* cleave_outline(const char* path) {
  using namespace cleave;
  static std::string text;
  const auto outline = catch_refusal<Result<std::string>>(path, [&] {
    const onnx::Document document(onnx::MemorySource(onnx::FileSource(path).open_model()));
    return Outliner(document).outline().dump(-1, ' ', true, Json::error_handler_t::replace);
  });
  return outline ? (text = *outline).c_str() : nullptr;
}
