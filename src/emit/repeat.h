#pragma once

#include <unordered_map>

#include "emit/loop_builder.h"

namespace cleave::emit {

/// A Loop of our making that makes one trip, and more while its body says so.
class Repeat {
 public:
  explicit Repeat(Builder& outer);

  Builder& body() { return loop_.body(); }

  /// Returns the body's input. `variation` must cover all that the trips change.
  Value* carry(Value* initial, const Variation& variation = {},
               const LoopBuilder::Original& declared = {});
  /// Returns the Loop's result, which is usable after `finish`, as is that of `scan`.
  Value* set_next(const Value* input, Value* next);
  Value* scan(Value* value) { return loop_.scan(value, std::nullopt, {}); }

  /// Appends the Loop. `repeats` is a bool scalar of the body.
  Node& finish(Value* repeats);

 private:
  LoopBuilder loop_;
  std::unordered_map<const Value*, size_t> indices_;
};

}  // namespace cleave::emit
