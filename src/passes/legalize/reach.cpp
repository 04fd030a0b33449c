#include "passes/legalize/reach.h"

#include <algorithm>
#include <unordered_set>

namespace cleave::legalize {

using namespace ir;

bool is_rewritten(const emit::Workspace& workspace) {
  bool is_found = workspace.is_pinned || workspace.tally.replaced > 0;
  const auto is_new = [](const Value* value) { return value && value->follows_rewrite; };
  for_each_node(*workspace.model.graph,
                [&](const Node& node) { is_found |= std::ranges::any_of(node.outputs, is_new); });
  return is_found;
}

Reach Reach::of_shape_readers(const Model& model, facts::Inference& facts) {
  std::vector<const Value*> measured;
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.is("Shape") || node.is("Size")) measured.push_back(node.input(0));
  });
  const auto is_open = [&](facts::Dim dim) {
    return !dim.constant() && facts.dims().deciding_names(dim).empty();
  };
  Reach reach;
  reach.spread(model, measured, [&](const Value* value) {
    return !facts[value].shape || std::ranges::any_of(*facts[value].shape, is_open);
  });
  return reach;
}

Reach Reach::of_rankless_scans(const Model& model, facts::Inference& facts) {
  std::vector<const Value*> results;
  for_each_node(*model.graph, [&](const Node& node) {
    const Graph* body = node.is("Scan") ? node.subgraph("body") : nullptr;
    if (!body) return;
    for (const Port& port : body->outputs) {
      if (!port.declaration || !port.declaration->type.shape) results.push_back(port.value);
    }
  });
  Reach reach;
  reach.spread(model, results, [&](const Value* value) { return !facts[value].shape; });
  return reach;
}

void Reach::spread(const Model& model, const std::vector<const Value*>& starts,
                   const std::function<bool(const Value*)>& admits) {
  is_reached_.resize(model.values.size());
  std::vector<const Value*> pending;
  const auto add = [&](const Value* value) {
    if (!value || is_reached_[value->id] || !admits(value)) return;
    is_reached_[value->id] = true;
    pending.push_back(value);
  };
  std::ranges::for_each(starts, add);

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
