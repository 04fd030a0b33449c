#pragma once

#include <vector>

#include "verify/values.h"

namespace cleave::verification {

/// The inputs and outputs that only one of the models has. The second may have flattened lists, and
/// may lack inputs whose values are pinned.
std::vector<Diagnostic> compare_interfaces(const Model& first, const Model& second,
                                           const Pins& pins);

}  // namespace cleave::verification
