// An optional tensor becomes a tensor, and a bool that says whether it counts.
#pragma once

#include <optional>

#include "rewrite/walk.h"

namespace cleave::sequences {

using namespace rewrite;

struct OptionalTensor final : Compound {
  OptionalTensor(Value* held, Value* presence, StoredType declared = {})
      : tensor(held), is_present(presence), type(std::move(declared)) {}

  void on_bind(Builder&, const Value&) const override {}
  void on_misuse(Walk& walk, const Value& original, const Node& reader) const override;
  Replacement fail_if(Builder& b, Value* must_be_false) const override;
  std::function<Replacement()> merge(Walk& walk, IfBuilder& branches, const Compound& otherwise,
                                     const Value* result) const override;
  Replacement pick(Walk& walk, Builder& b, std::span<const Compound* const> candidates,
                   Value* index, const Value& result) const override;
  std::unique_ptr<Carried> carry(Walk& walk, LoopBuilder& loop, std::any& guess,
                                 const Value* result, const Value& name) const override;
  void give_out(Walk& walk, Ports& ports, const Port& original) const override;

  Value* tensor;      ///< Anything while it is absent; null if it always is.
  Value* is_present;  ///< A bool scalar.
  StoredType type;    ///< What the model says of a tensor that is always absent.
};

Replacement wrap_optional(OptionalTensor optional);

/// Optional tensors are resolved under --flatten-io, and for a target without them or control flow.
/// If one of them has to stay, all do.
class Optionals : public PassState {
 public:
  void begin(Walk& walk) override;
  std::optional<Replacement> take_in(Walk& walk, Ports& ports, const Port& port) override;

  bool are_resolved() const { return are_resolved_; }
  /// Has the walk repeated with all of them left alone.
  void keep(Walk& walk, Diagnostic reason);

 private:
  bool are_resolved_ = false;
  std::optional<Diagnostic> reason_;
};

}  // namespace cleave::sequences
