// Decides in the file what the user's pins and the model's constants decide.
#pragma once

#include <set>
#include <string>

#include "rewrite/walk.h"

namespace cleave::specialize {

using namespace rewrite;

/// A pass: writes `--dim`, `--shape` and `--value` into the main graph.
bool pin_inputs(Workspace& workspace);
/// The type with these extents. A list's dimensions get a name, which tells a pin from an extent of
/// the exporter's example.
StoredType with_shape(StoredType type, const std::vector<int64_t>& shape);

/// "--dim a=N --dim b=N"
std::string pin_options(const std::set<std::string>& names);
/// "--value a=X --value b=X"
std::string value_options(const std::set<std::string>& names);
/// The options that would fix all the sizes that the lowered graph's inputs leave open, or "".
std::string missing_pins(const Graph& original, const Graph& lowered);

/// How many bytes folding may still add to the file.
struct FoldBudget : PassState {
  void begin(Walk& walk) override;

  size_t bytes = 0;
};

inline void add_patterns(Patterns& patterns) {
  patterns.add_state<FoldBudget>();
  CLEAVE_PATTERN("If", take_decided_branch);
  CLEAVE_PATTERN("Split", fold_split);
  CLEAVE_PATTERN(Patterns::kAnyOperator, fold_constant);
}

}  // namespace cleave::specialize
