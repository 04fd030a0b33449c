#include "passes/legalize/dependence.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace cleave::legalize {
namespace {

using namespace emit;
using enum Dependence;

/// The answer for a value that needs no look at its producer's inputs.
std::optional<Dependence> evident(Workspace& workspace, const Value* value) {
  if (!value || value->initializer) return kConstants;
  if (const auto known = workspace.dependences.find(value); known != workspace.dependences.end()) {
    return known->second;
  }
  // Once a Loop is unrolled, as its obstacle asks, the counter is a constant.
  const Graph& graph = *value->graph;
  if (workspace.obstacles.contains(graph.owner) && graph.owner->is("Loop") &&
      !graph.inputs.empty() && graph.inputs.front().value == value) {
    return kShapes;
  }
  const Node* node = value->producer;
  if (!node || is_random(*node) || !node->subgraphs().empty()) return kData;
  if (!node->is("Shape") && !node->is("Size")) return std::nullopt;
  return workspace.facts.integers(value) ? kConstants : kShapes;
}

}  // namespace

// Models are too deep to recurse through.
Dependence dependence_of(Workspace& workspace, const Value* value) {
  std::vector<const Value*> pending{value};
  while (!pending.empty()) {
    const Value* next = pending.back();
    if (evident(workspace, next)) {
      pending.pop_back();
      continue;
    }
    Dependence most = kConstants;
    for (const Value* input : next->producer->inputs) {
      const std::optional<Dependence> known = evident(workspace, input);
      if (!known) pending.push_back(input);
      most = std::max(most, known.value_or(kConstants));
    }
    if (pending.back() == next) workspace.dependences.emplace(next, most);
  }
  return evident(workspace, value).value_or(kData);
}

Dependence dependence_of(Workspace& workspace, const Node& node) {
  const auto output = std::ranges::find_if(node.outputs, [](const Value* value) { return value; });
  return output == node.outputs.end() ? kData : dependence_of(workspace, *output);
}

}  // namespace cleave::legalize
