// The main graph's inputs and outputs, and the options that change them.
#pragma once

#include "lower/lowering.h"

namespace cleave::lower {

/// Lowers the main graph into the builder, and flattens list inputs and outputs if asked to.
void lower_main_graph(Lowering& lowering, Builder& b, const Graph& graph);

}  // namespace cleave::lower
