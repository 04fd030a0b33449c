// The main graph's inputs and outputs, and the options that change them.
#pragma once

#include "lower/lowering.h"

namespace cleave::lower {

/// Writes the extents of `--dim` into the main graph's declarations. Refuses an unknown name.
void pin_dims(Model& model, const LowerOptions& options);

/// Lowers the main graph into the builder, and flattens list inputs and outputs if asked to.
void lower_main_graph(Lowering& lowering, Builder& b, const Graph& graph);

}  // namespace cleave::lower
