#pragma once

#include <optional>
#include <vector>

#include "emit/builder.h"

namespace cleave::emit {

/// What about a carried tensor's shape may change from trip to trip.
struct Variation {
  bool in_rank = false;
  bool on_every_axis = false;
  std::vector<bool> on_axis{};

  bool varies_on(size_t axis) const {
    return on_every_axis || (axis < on_axis.size() && on_axis[axis]);
  }
};

/// Whether the node is a Loop that may make no trips, and this output is one that it scans.
bool may_be_empty_scan(Inference& facts, const Node& node, size_t output);

/// A Loop under construction: its body, and the tensors that it carries and scans.
class LoopBuilder {
 public:
  /// The values and declarations that a port of the original loop brings. A port without them is
  /// ours, and goes away if nothing needs it.
  struct Original {
    Value* input = nullptr;
    Value* result = nullptr;
    const Declaration* input_type = nullptr;
    const Declaration* output_type = nullptr;
  };

  explicit LoopBuilder(Builder& outer) : outer_(outer), body_(outer, Builder::Nesting::kLoop) {}

  Builder& outer() { return outer_; }
  Builder& body() { return body_; }
  Level level() const { return body_.depth(); }

  /// Carries a tensor that keeps its first shape, except as `variation` says. Returns its index.
  size_t carry(Value* initial, const Variation& variation, const Original& original);
  Value* input(size_t carried) const { return carried_[carried].ports.input; }
  /// Sets what the next trip gets. If that has another shape, widens `variation` and says false.
  bool set_next(size_t carried, Value* next, Variation& variation);
  /// Usable after `finish`, as is what `scan` returns.
  Value* result(size_t carried) const { return carried_[carried].ports.result; }

  /// Stacks a tensor over the trips. `shape`, if given, says more about it than its facts do.
  Value* scan(Value* value, const std::optional<Shape>& shape, const Original& original);

  /// Appends the Loop. `head` and the body bring the trip count, the counter and the conditions.
  Node& finish(Node head, Dim trips);

 private:
  struct Carried {
    Original ports;
    Value* initial = nullptr;
    Value* next = nullptr;
  };
  struct Scanned {
    Original ports;
    Value* value = nullptr;
    std::optional<Shape> shape;
  };

  Value* result_for(const Original& original);
  void add_output(Value* value, const Declaration* original);
  Facts stacked_facts(const Scanned& scanned, Dim trips);

  Builder& outer_;
  Builder body_;
  std::vector<Carried> carried_;
  std::vector<Scanned> scanned_;
};

}  // namespace cleave::emit
