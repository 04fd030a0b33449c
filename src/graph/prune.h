#pragma once

#include "graph/model.h"

namespace cleave::ir {

/// Removes what no output of the main graph needs: nodes and initializers, unless they are marked
/// `keep_if_unused`, their annotations, and droppable outputs of Loop and If.
void prune(Model& model);

}  // namespace cleave::ir
