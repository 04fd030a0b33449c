// Replaces each sequence with tensors. docs/lowering.md shows the forms.
#pragma once

#include "passes/sequences/optional.h"
#include "passes/sequences/state.h"

namespace cleave::sequences {

/// Declines a sequence operator whose first input is not a lowered list, with the reason.
Outcome decline_reader(Walk& walk, Builder& b, const Node& node);

inline void add_patterns(Patterns& patterns) {
  patterns.add_state<State>();
  patterns.add_state<Optionals>();
  for (const char* op : {"SplitToSequence", "SequenceConstruct", "SequenceEmpty", "Optional"}) {
    CLEAVE_PATTERN(op, rewrite_maker);
  }
  for (const char* op :
       {"ConcatFromSequence", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength",
        "Identity", "Optional", "OptionalHasElement", "OptionalGetElement"}) {
    CLEAVE_PATTERN(op, rewrite_reader);
  }
  for (const char* op : {"Identity", "Optional", "OptionalHasElement", "OptionalGetElement"}) {
    CLEAVE_PATTERN(op, rewrite_optional);
  }
  CLEAVE_PATTERN("SequenceMap", rewrite_map);
  CLEAVE_PATTERN("Loop", rewrite_list_loop);
  CLEAVE_PATTERN(Patterns::kAnyOperator, drop_zip_map);
  CLEAVE_PATTERN(Patterns::kAnyOperator, explain_foreign_maker);
}

}  // namespace cleave::sequences
