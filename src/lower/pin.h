#pragma once

#include <set>
#include <string>

#include "cleave/lower.h"
#include "graph/model.h"

namespace cleave::lower {

using namespace ir;

/// The names of the inputs' dimensions.
std::set<std::string> symbolic_dims(const Graph& graph);

/// Writes the extents of `options.dims` into the main graph's declarations.
void pin_dims(Model& model, const LowerOptions& options);

}  // namespace cleave::lower
