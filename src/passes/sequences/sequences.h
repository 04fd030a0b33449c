// Replaces each sequence with tensors. docs/lowering.md shows the forms.
#pragma once

#include "passes/sequences/state.h"

namespace cleave::sequences {

Outcome rewrite_maker(Walk& walk, Builder& b, const Node& node);
Outcome rewrite_reader(Walk& walk, Builder& b, const Node& node);
Outcome explain_foreign_maker(Walk& walk, Builder& b, const Node& node);
Outcome rewrite_map(Walk& walk, Builder& b, const Node& node);
Outcome rewrite_list_loop(Walk& walk, Builder& b, const Node& node);

/// Declines a sequence operator whose first input is not a lowered list, with the reason.
Outcome decline_reader(Walk& walk, Builder& b, const Node& node);

inline void add_patterns(Patterns& patterns) {
  patterns.add_state<State>();
  for (const char* op : {"SplitToSequence", "SequenceConstruct", "SequenceEmpty", "Optional"}) {
    patterns.add(op, rewrite_maker);
  }
  for (const char* op :
       {"ConcatFromSequence", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength",
        "Identity", "Optional", "OptionalHasElement", "OptionalGetElement"}) {
    patterns.add(op, rewrite_reader);
  }
  patterns.add("SequenceMap", rewrite_map);
  patterns.add("Loop", rewrite_list_loop);
  patterns.add(Patterns::kAnyOperator, explain_foreign_maker);
}

}  // namespace cleave::sequences
