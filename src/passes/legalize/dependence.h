// Whether a value comes from constants alone, from shapes too, or from the model's data.
#pragma once

#include "emit/workspace.h"

namespace cleave::legalize {

/// An operand that is left out counts as a constant.
emit::Dependence dependence_of(emit::Workspace& workspace, const ir::Value* value);
/// That of the node's outputs.
emit::Dependence dependence_of(emit::Workspace& workspace, const ir::Node& node);

}  // namespace cleave::legalize
