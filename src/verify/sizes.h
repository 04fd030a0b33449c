// Chooses the sizes of symbolic dimensions at which a moved cut would show.
#pragma once

#include "onnx/document.h"
#include "verify/values.h"

namespace cleave::verification {

using namespace ir;

/// Extents by the name of their dimension.
using Sizes = std::map<std::string, int64_t>;

/// The dimension's own name, or else one made from its place.
std::string dimension_name(const Port& port, size_t axis);

/// Sets of sizes for the first model's inputs: 1, primes, and those around each constant chunk
/// size. A dimension that the second model has pinned keeps that size.
std::vector<Sizes> sizes_to_try(const onnx::Document& first, const Graph& second);

}  // namespace cleave::verification
