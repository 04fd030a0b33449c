#pragma once

#include "graph/model.h"

namespace cleave::ir {

/// Turns each name hint in the main graph and its subgraphs into a name that nothing else has, and
/// renames inner values that would hide outer ones. The result depends on the graph alone.
void assign_names(Model& model);

}  // namespace cleave::ir
