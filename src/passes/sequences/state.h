#pragma once

#include <unordered_map>

#include "passes/sequences/kept.h"
#include "passes/sequences/sequence.h"

namespace cleave::sequences {

/// What the patterns for sequences share.
class State : public PassState {
 public:
  void begin(Walk& walk) override;
  std::optional<Replacement> take_in(Walk& walk, Ports& ports, const Port& port) override;
  void enter(Walk& walk, Builder& b, const Graph& graph,
             std::span<Value* const> destinations) override;
  void review(Walk& walk, const Graph& graph) override;

  const KeptSequences& kept() const { return *kept_; }
  /// Has the sequence stay. Parts of it may be lowered by now, so the walk is repeated.
  void keep(Walk& walk, const Value* sequence, const Diagnostic& reason);
  std::optional<Demand> demand_on(const Value* original) const;

 private:
  std::optional<KeptSequences> kept_;
  std::unordered_map<const Value*, Demand> demands_;
};

/// Refuses a `--length` that fits no list input or output.
void check_lengths(const Graph& main, const LowerOptions& options);

}  // namespace cleave::sequences
