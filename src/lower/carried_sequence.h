#pragma once

#include <functional>
#include <vector>

#include "lower/loop_builder.h"
#include "lower/sequence.h"

namespace cleave::lower {

/// A sequence that a loop carries, held in the cheapest way that the memo still allows.
class CarriedSequence {
 public:
  /// `name` is the value that reports call it by.
  CarriedSequence(LoopBuilder& loop, CarryMemo& memo, Sequence initial,
                  std::optional<Demand> demand, const Value& name);

  /// What the body starts a trip with.
  const Sequence& input() const { return input_; }
  /// What the body may take for granted about the sequence that it ends a trip with.
  std::optional<Demand> demand() const { return input_.inherited ? demand_ : std::nullopt; }
  /// If the need concerns this sequence, notes it for the next attempt and says true.
  bool meet(const NeedsInherited& need);
  /// Says false, and notes why for the next attempt, if `next` cannot be held in this way.
  bool set_next(const Sequence& next);
  /// To be called once every `set_next` of the loop has held, before the loop is finished.
  void collect_additions();
  /// To be called after the loop is finished.
  Sequence result();

 private:
  using Mode = CarryMemo::Mode;

  void set_mode(Mode mode);
  void widen_elements(const List& list);
  void start_additions(Dim first_length);
  std::vector<Value*> carry(std::vector<Value*> tensors);
  /// The tensors that hold `next`, if it can be held in this way.
  std::optional<std::vector<Value*>> tensors_for(const Sequence& next);

  LoopBuilder& loop_;
  CarryMemo& memo_;
  Sequence initial_;
  std::optional<Demand> demand_;
  const Value& name_;
  Sequence input_;
  Sequence next_;
  std::vector<size_t> carried_;  // The last is the presence flag, if there is one.
  std::function<List()> front_;
  std::function<List()> back_;
};

}  // namespace cleave::lower
