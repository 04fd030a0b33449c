#pragma once

#include "onnx/document.h"
#include "verify/values.h"

namespace cleave::verification {

/// Seeded inputs for the first model that the second one can take too.
std::vector<Trial> random_trials(const onnx::Document& first, const Graph& second, uint64_t seed);

}  // namespace cleave::verification
