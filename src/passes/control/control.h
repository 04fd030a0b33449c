// Calls, branches and loops: inlined, unrolled, or rebuilt around what they now carry.
#pragma once

#include "passes/control/memo.h"

namespace cleave::control {

inline void add_patterns(Patterns& patterns) {
  patterns.add_state<Memo>();
  CLEAVE_PATTERN(Patterns::kCall, rewrite_call);
  CLEAVE_PATTERN("If", rewrite_if);
  CLEAVE_PATTERN("Loop", rewrite_loop);
}

/// Removes the functions that lost their callers since the main graph was `original`, and uncalled
/// ones that hold work. Says whether there were any.
bool drop_spare_functions(Model& model, const Graph& original, const Catalog& catalog);

/// A pass: a weight that unrolling or inlining has repeated moves to the main graph, once.
bool share_weights(Workspace& workspace);

}  // namespace cleave::control
