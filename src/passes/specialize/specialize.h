// Decides in the file what the user's pins and the model's constants decide.
#pragma once

#include <set>
#include <string>

#include "rewrite/walk.h"

namespace cleave::specialize {

using namespace rewrite;

/// A pass: writes the extents of `--dim` into the main graph's declarations.
bool pin_dims(Workspace& workspace);
/// The names of the inputs' dimensions.
std::set<std::string> symbolic_dims(const Graph& graph);
/// "--dim a=N --dim b=N"
std::string pin_options(const std::set<std::string>& names);

inline void add_patterns(Patterns& patterns) {
  CLEAVE_PATTERN("If", take_decided_branch);
  CLEAVE_PATTERN(Patterns::kAnyOperator, fold_constant);
}

}  // namespace cleave::specialize
