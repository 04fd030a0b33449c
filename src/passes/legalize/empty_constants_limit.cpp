// OpenVINO reads an empty constant as a scalar when it goes into a Loop or comes out of a subgraph.
// It gets an Expand of a zero in its place.
#include <algorithm>

#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool is_empty_constant(Workspace& workspace, const Value* value) {
  const StoredTensor* tensor = workspace.facts[value].constant;
  return tensor && std::ranges::count(tensor->dims, 0) > 0;
}

bool passes_empty_constant(Workspace& workspace, const Node& node) {
  const auto is_empty = [&](const Value* value) { return is_empty_constant(workspace, value); };
  const auto gives_one = [&](const Graph* graph) {
    return std::ranges::any_of(graph->outputs, is_empty, &Port::value);
  };
  return (node.is("Loop") && std::ranges::any_of(node.inputs, is_empty)) ||
         std::ranges::any_of(node.subgraphs(), gives_one);
}

Value* expanded(Builder& b, const Value* constant) {
  const StoredTensor& tensor = *b.facts(constant).constant;
  return b.unshared_op("Expand", {b.constant(tensor.type, {}), list_constant(b, tensor.dims)});
}

Edited expand_them(Builder& b, Node& node) {
  if (b.opset() < since::kExpand) return std::nullopt;
  for (Value*& input : node.inputs) {
    if (node.is("Loop") && is_empty_constant(b.workspace(), input)) input = expanded(b, input);
  }
  for (Graph* graph : node.subgraphs()) {
    Builder inside(b, Builder::Nesting::kBranch, graph);
    for (Port& port : graph->outputs) {
      if (is_empty_constant(b.workspace(), port.value)) {
        port.value = inside.add_output(expanded(inside, port.value));
      }
    }
  }
  b.put_back(node);
  return node.outputs;
}

}  // namespace

std::optional<Limit> empty_constants_limit(const Target& target) {
  if (target.empty_constants) return std::nullopt;
  return Limit{"",
               passes_empty_constant,
               {expand_them},
               {"target.empty-constant", "this node", "it passes an empty constant between graphs",
                "export the model at opset 8 or newer"}};
}

}  // namespace cleave::legalize
