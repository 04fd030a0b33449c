// Calls, branches and loops: inlined, unrolled, or rebuilt around what they now carry.
#pragma once

#include <unordered_set>

#include "passes/control/memo.h"

namespace cleave::control {

inline void add_patterns(Patterns& patterns) {
  patterns.add_state<Memo>();
  CLEAVE_PATTERN(Patterns::kCall, rewrite_call);
  CLEAVE_PATTERN("If", drop_empty_guard);
  CLEAVE_PATTERN("If", select_branch);
  CLEAVE_PATTERN("If", rewrite_if);
  CLEAVE_PATTERN("Loop", rewrite_loop);
  CLEAVE_PATTERN("Scan", unroll_scan);
  CLEAVE_PATTERN("Slice", gather_fixed_slice);
}

/// Whether the target lacks some control flow, and so is best served with none.
inline bool needs_fixed_structure(const Target& target) {
  return !target.loops || !target.branches;
}

/// Nothing if the node is no well-formed If.
std::optional<Both<const Graph*>> branches_of(const Node& node);

using FunctionSet = std::unordered_set<const Graph*>;  ///< By body.
/// Adds the functions that the graph calls, directly or not.
void add_callees(const Graph& graph, const Catalog& catalog, FunctionSet& reached);

/// Removes the functions that lost their callers since the main graph was `original`, and uncalled
/// ones that hold work. Says whether there were any.
bool drop_spare_functions(Model& model, const Graph& original, const Catalog& catalog);

/// A pass: a weight that unrolling or inlining has repeated moves to the main graph, once.
bool share_weights(Workspace& workspace);

}  // namespace cleave::control
