// Optional tensors and maps as --flatten-io spells them: NAME and NAME.present, and a table of
// rows.
#pragma once

#include "verify/values.h"

namespace cleave::verification {

/// Adds NAME.present, and zeros for an absent NAME, wherever the ports ask for them.
void flatten_optionals(Values& inputs, const std::vector<Port>& ports);

/// Turns flattened outputs into what the original graph gives.
void restore_outputs(Values& outputs, const Graph& original);

}  // namespace cleave::verification
