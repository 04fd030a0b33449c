#include "passes/legalize/reach.h"

#include <unordered_set>

namespace cleave::legalize {

using namespace ir;

Reach::Reach(const Model& model, bool is_everything) {
  if (is_everything) return;
  is_reached_.resize(model.values.size());
  std::vector<const Value*> pending;
  const auto add = [&](const Value* value) {
    if (!value || is_reached_[value->id]) return;
    is_reached_[value->id] = true;
    pending.push_back(value);
  };
  const auto add_if_rewritten = [&](const Value* value) {
    if (value && value->follows_rewrite) add(value);
  };
  for (const Port& output : model.graph->outputs) add_if_rewritten(output.value);
  for_each_node(*model.graph, [&](const Node& node) {
    for (const Value* output : node.outputs) add_if_rewritten(output);
  });

  std::unordered_set<const Node*> visited;
  const auto visit = [&](const Node* node) {
    if (!node || !visited.insert(node).second) return;
    for (const Value* input : node->inputs) add(input);
    for (const Value* output : node->outputs) add(output);
    for (const Graph* graph : node->subgraphs()) {
      for (const Port& port : graph->inputs) add(port.value);
      for (const Port& port : graph->outputs) add(port.value);
    }
  };
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    visit(value->producer);
    visit(value->graph->owner);
  }
}

}  // namespace cleave::legalize
