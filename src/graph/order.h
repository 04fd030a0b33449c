#pragma once

#include "graph/model.h"

namespace cleave::ir {

/// Fills in captures and readers, and sorts the nodes of a graph and its subgraphs so that they can
/// run in order. Nodes that already can stay as they are. Refuses a cycle.
void link_and_order(Graph& graph);

/// Brings captures, readers and owners up to date in a graph whose nodes are in order.
void relink(Graph& graph);

/// Relinks a graph, and puts each run of made nodes in an order that follows from the graph alone.
/// The order in which they were made does not: C++ leaves it open in `add(mul(a, b), mul(c, d))`.
void settle_order(Graph& graph);

}  // namespace cleave::ir
