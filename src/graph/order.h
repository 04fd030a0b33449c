#pragma once

#include "graph/model.h"

namespace cleave::ir {

/// Fills in captures and readers, and sorts the nodes of a graph and its subgraphs so that they can
/// run in order. Nodes that already can stay as they are. Refuses a cycle.
void link_and_order(Graph& graph);

/// Brings captures, readers and owners up to date in a graph whose nodes are in order.
void relink(Graph& graph);

}  // namespace cleave::ir
