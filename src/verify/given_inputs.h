#pragma once

#include <vector>

#include "cleave/verify.h"
#include "verify/values.h"

namespace cleave::verification {

/// One set for each feed, .npz file and folder of .pb files, and for each test_data_set_* in a
/// folder. Refuses values that do not fit the graph's inputs or the pins.
std::vector<Values> given_inputs(const VerifyOptions& options, const Graph& graph,
                                 const Pins& pins);

}  // namespace cleave::verification
