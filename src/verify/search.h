#pragma once

#include "cleave/verify.h"
#include "verify/comparison.h"
#include "verify/input_space.h"

namespace cleave::verification {

/// Feeds the comparison seeded inputs: first any that the first model takes, then planned
/// variations of those, and then random ones for as long as they may show more. The work is bounded
/// by an estimate, so that one seed gives one verdict unless the runs take far longer. The space
/// must outlive the comparison.
void search(Comparison& comparison, const InputSpace& space, const onnx::Document& first,
            const onnx::Document& second, const VerifyOptions& options, const Progress& progress);

}  // namespace cleave::verification
