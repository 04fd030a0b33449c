// Which nodes can fail at run time, and how some of them are kept from it.
#pragma once

#include "emit/builder.h"

namespace cleave::control {

using namespace emit;

enum class Hazard {
  kNone,
  kIndex,    ///< Only an index that is out of range fails it.
  kDivisor,  ///< Only an integer division by zero, or one that overflows.
  kShapes,   ///< Its shapes are not proved to fit.
  kOther,
};

/// Requires that the node's facts have been inferred. An operator that is not listed is a hazard.
Hazard hazard_of(Inference& facts, const Node& node);

/// For a node with a bad index or divisor: a second input on which it cannot fail unless the bool
/// scalar `is_needed` holds. The node's result stays the same wherever it had one.
Value* harmless_operand(Builder& b, const Node& node, Hazard hazard, Value* is_needed);

}  // namespace cleave::control
