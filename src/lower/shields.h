// onnxruntime infers shapes as it loads a model, folds Shape nodes by them, and refuses what it
// finds ill-shaped. Where that inference and the kernels disagree, a shield keeps it from doing
// harm: nodes that hand a tensor on unchanged, but with a shape that is right or that does not
// show.
#pragma once

#include "lower/builder.h"
#include "lower/reach.h"

namespace cleave::lower {

/// Shields the nodes of `workspace.load_checks` that are within reach.
void add_shields(Workspace& workspace, const Reach& reach);

}  // namespace cleave::lower
