// What goes into a model and comes out of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cleave/engine.h"
#include "graph/inputs.h"
#include "passes/specialize/pins.h"

namespace cleave::verification {

using namespace ir;
using specialize::Extents;
using specialize::Pins;

/// Makes one set of inputs, the same each time. Sets are made again, not kept, as they may be
/// large.
using Trial = std::function<Values()>;

/// "float32 [2, 3]", "a list of 4" or "nothing".
std::string describe(const Datum& datum);
/// "x [2, 3], n [] = 5": enough to tell one set of inputs from another.
std::string describe(const Values& values);

/// A dimension's own name, or else its place: "x[1]".
std::string dimension_name(const std::string& input, size_t axis, const StoredDim& dim = {});

}  // namespace cleave::verification
