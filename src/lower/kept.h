#pragma once

#include <unordered_map>
#include <vector>

#include "cleave/diagnostic.h"
#include "lower/catalog.h"

namespace cleave::lower {

/// The sequences that must stay, and why. A sequence stays together with every sequence that it is
/// made from or into, since the operators between them stay too.
class KeptSequences {
 public:
  /// Starts with those on the interface, and those that an unknown operator makes or reads.
  KeptSequences(const Model& model, const Catalog& catalog, bool flattens_interface);

  /// Null if the value is free to be lowered. `what` describes the cause, as a clause.
  const Diagnostic* reason(const Value* value) const;
  void keep(const Value* value, const Diagnostic& reason);
  void keep_for(const Value* value, const Node& unknown);
  /// Keeps the sequences that the node reads or makes, and says whether any was not kept yet.
  bool keep_untyped(const Node& node);
  /// Whether the model shows that the value is a sequence.
  bool is_sequence(const Value* value) const { return is_sequence_[root(value)]; }
  size_t size() const { return reasons_.size(); }

 private:
  size_t root(const Value* value) const;
  void unite(const Value* a, const Value* b);
  void link(const Node& node, const Catalog& catalog);

  mutable std::vector<size_t> parents_;
  std::vector<bool> is_sequence_;
  std::unordered_map<size_t, Diagnostic> reasons_;  // By root.
};

}  // namespace cleave::lower
