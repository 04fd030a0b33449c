#include <map>

#include "passes/control/control.h"
#include "rewrite/edit.h"

namespace cleave::control {
namespace {

/// Smaller constants stay where they are read, since some engines look for them only there.
constexpr size_t kFewestBytes = 512;

bool is_weight(const StoredTensor& tensor) {
  return tensor.external || tensor.encoded.size() >= kFewestBytes;
}

/// What all copies of a large Constant node have in common, or null.
const void* weight_of(const Node& node) {
  if (!node.is("Constant") || node.attributes.size() != 1 || node.outputs.size() != 1)
    return nullptr;
  const Attribute& value = *node.attributes[0];
  if (!value.tensors.empty()) return is_weight(*value.tensors[0]) ? value.tensors[0] : nullptr;
  size_t bytes = 0;
  for (const std::string_view fields : value.opaque) bytes += fields.size();
  return bytes >= kFewestBytes ? value.opaque.front().data() : nullptr;
}

/// Those of its initializers that are no inputs, and so may move.
std::vector<Value*> fixed_weights(const Graph& graph) {
  std::unordered_set<const Value*> inputs;
  for (const Port& input : graph.inputs) inputs.insert(input.value);
  std::vector<Value*> weights;
  for (const Initializer& initializer : graph.initializers) {
    Value* value = initializer.value;
    if (is_weight(*value->initializer) && !inputs.contains(value)) weights.push_back(value);
  }
  return weights;
}

void turn_into_nodes(Model& model, Graph& graph, const std::vector<Value*>& initializers) {
  std::vector<Node*> nodes;
  for (Value* value : initializers) {
    const Attribute& contents = model.attributes.emplace_back(
        Attribute{.tensors = {std::exchange(value->initializer, nullptr)}});
    value->producer = nodes.emplace_back(&model.nodes.emplace_back(
        Node{.op = "Constant", .outputs = {value}, .attributes = {&contents}, .graph = &graph}));
  }
  graph.nodes.insert(graph.nodes.begin(), nodes.begin(), nodes.end());
  std::erase_if(graph.initializers, [](const Initializer& item) { return item.value->producer; });
}

}  // namespace

bool share_weights(Workspace& workspace) {
  std::map<const void*, size_t> copies;
  std::vector<Graph*> subgraphs;
  for_each_node(*workspace.model.graph, [&](const Node& node) {
    if (const void* weight = weight_of(node)) ++copies[weight];
    for (Graph* graph : node.subgraphs()) {
      subgraphs.push_back(graph);
      for (const Value* value : fixed_weights(*graph)) ++copies[value->initializer];
    }
  });
  for (Graph* graph : subgraphs) {
    std::vector<Value*> repeated = fixed_weights(*graph);
    std::erase_if(repeated, [&](const Value* value) { return copies[value->initializer] == 1; });
    turn_into_nodes(workspace.model, *graph, repeated);
  }
  std::map<const void*, Value*> shared;
  const auto is_repeated = [&](const Node& node) { return copies[weight_of(node)] > 1; };
  return edit_nodes(workspace, is_repeated, [&](Builder& b, const Node& node) -> Edited {
    Builder& main = b.outermost({});
    const Attribute& contents = *node.attributes[0];
    if (!contents.tensors.empty()) return {{main.constant(*contents.tensors[0])}};
    Value*& value = shared[weight_of(node)];
    if (!value) {
      Node copy = main.new_node("Constant", {});
      copy.attributes = node.attributes;
      copy.outputs = {value = main.new_value("constant")};
      main.infer(main.append(std::move(copy)));
    }
    return {{value}};
  });
}

}  // namespace cleave::control
