// Decides which of the two models gets each node of the main graph.
#pragma once

#include <unordered_set>
#include <vector>

#include "emit/workspace.h"
#include "rewrite/catalog.h"

namespace cleave::partition {

using namespace emit;

/// What one model holds. A node or a weight may be on both sides.
struct Side {
  std::unordered_set<const Node*> nodes;
  std::unordered_set<const Value*> needs;  ///< What its nodes read, and its outputs.

  void add(const Node& node);
};

struct Sides {
  Side engine;
  Side rest;
  std::vector<Value*> crossing;  ///< From the engine to the rest, in the order of their nodes.
};

/// Whether the target runs the node, and all those in its subgraphs.
bool runs_on_target(Workspace& workspace, const Node& node);

/// A node that no output needs is on neither side.
Sides choose_sides(Workspace& workspace, const rewrite::Catalog& catalog);

}  // namespace cleave::partition
