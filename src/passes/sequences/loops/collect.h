#pragma once

#include <functional>

#include "emit/loop_builder.h"
#include "passes/sequences/forms/list.h"

namespace cleave::sequences {

/// Gets the elements that each trip adds to a list out of the loop, in the order of the trips or in
/// reverse. It uses scan outputs if each trip adds the same amount, padded ones if the amount has a
/// small limit, and otherwise buffers. Where those cannot be drained, it pads to any limit, or else
/// carries a tensor that grows. The result is to be called after the loop is finished.
std::function<List()> collect(LoopBuilder& loop, const List& added, bool in_reverse,
                              const std::optional<Demand>& demand, const Value& sequence);

/// Reports that a carried list is copied on every trip.
void note_growth(Builder& b, const Value& sequence, std::string why);

}  // namespace cleave::sequences
