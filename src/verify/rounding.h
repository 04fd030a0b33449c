// How far rounding alone can move a model's results.
#pragma once

#include <string>

#include "verify/values.h"

namespace cleave::verification {

/// Whether any declaration, weight or cast of the model has this type.
bool mentions(const Model& model, ElementType type);

/// By what share of an output's largest magnitude an optimiser, which fuses and reorders
/// arithmetic, may move it.
double optimizer_tolerance(const Model& model);

/// The model with each result passed through two Identity nodes. onnxruntime's CPU provider
/// computes most float16 operators in float32, and rounds only where it meets one that it has for
/// float16, so where it rounds depends on the graph. In this copy it rounds after every step.
std::string rounding_each_step(std::string encoded);

/// The values with their floats moved by a few rounding errors. Zeros have none.
Values jittered(Values values, uint64_t seed);

}  // namespace cleave::verification
