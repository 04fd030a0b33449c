#include "passes/control/nesting.h"

#include <algorithm>

namespace cleave::control {
namespace {

using namespace ir;

size_t levels_below(const Node& node) {
  size_t most = 0;
  for (const Graph* graph : node.subgraphs()) {
    most = std::max<size_t>(most, 1);
    for (const Node* inner : graph->nodes) most = std::max(most, 1 + levels_below(*inner));
  }
  return most;
}

}  // namespace

bool can_be_nested_deeper(const Node& node, size_t more_levels) {
  // Protobuf reads 100 levels of messages, and a subgraph takes three.
  constexpr size_t kMostLevels = 30;
  size_t levels = levels_below(node) + more_levels;
  for (const Node* owner = node.graph->owner; owner; owner = owner->graph->owner) ++levels;
  return levels <= kMostLevels;
}

}  // namespace cleave::control
