// Computing what a run may not need, in place of branching around it, and then picking the result.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "passes/control/memo.h"

namespace cleave::control {

/// Thrown when something cannot be computed in runs that do not need it.
struct CannotSpeculate {
  std::string why;        ///< A clause.
  std::string options{};  ///< Pins that would fix the shapes at fault, if there are any.
};

/// Calls `emit`, and makes the nodes that it adds to `b` unable to fail unless the bool scalar
/// `is_needed` holds. The caller opens a Transaction first, in case this throws.
Replacements speculate(Walk& walk, Builder& b, Value* is_needed,
                       const std::function<Replacements()>& emit);

/// Control flow that has to stay ends the speculation around it at once, so that nested attempts
/// do not multiply.
void refuse_if_speculating(Walk& walk, const Node& node);

/// The candidate at `index`, an int64 scalar, bit for bit. Tensors must agree in shape, or each
/// must be the one before with something concatenated; otherwise this throws.
Value* pick(Builder& b, const std::vector<Value*>& candidates, Value* index, const Value& original);
Replacement pick(Walk& walk, Builder& b, const Replacements& candidates, Value* index,
                 const Value& original);

/// Throws unless the tensors are proved to have one shape.
void require_one_shape(Builder& b, const std::vector<Value*>& tensors, const Value& original);

}  // namespace cleave::control
