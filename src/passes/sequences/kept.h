#pragma once

#include <unordered_map>
#include <vector>

#include "cleave/diagnostic.h"
#include "rewrite/catalog.h"

namespace cleave::sequences {

using namespace ir;

/// The operators that exist only for sequences.
bool is_sequence_op(const Node& node);
/// Those of them that start a sequence, and read none.
bool makes_sequence(const Node& node);
/// Whether it is a ZipMap whose maps only become outputs of the model.
bool is_final_zip_map(const Node& node);
/// Such a node, if it makes this output of the model.
const Node* zip_map_behind(const Value* output);

Diagnostic untyped_reason(const Value& sequence);
Diagnostic unknown_operator_reason(const Value& sequence, const Node& unknown);

/// The sequences that must stay, and why. A sequence stays together with every sequence that it is
/// made from or into, since the operators between them stay too.
class KeptSequences {
 public:
  /// Starts with those on the interface, those that an unknown operator makes or reads, and all
  /// if the opset is older than they are.
  KeptSequences(const Model& model, const rewrite::Catalog& catalog, int64_t opset,
                bool flattens_interface);

  /// Null if the value is free to be lowered. `what` describes the cause, as a clause.
  const Diagnostic* reason(const Value* value) const;
  /// Says whether it was free until now.
  bool keep(const Value* value, const Diagnostic& reason);
  /// Whether the model shows that the value is a sequence.
  bool is_sequence(const Value* value) const { return is_sequence_[root(value)]; }

 private:
  void keep_for(const Value* value, const Node& unknown);
  void keep_ports(const Graph& main, bool flattens_interface);
  size_t root(const Value* value) const;
  void unite(const Value* a, const Value* b);
  void link(const Node& node, const rewrite::Catalog& catalog);

  mutable std::vector<size_t> parents_;
  std::vector<bool> is_sequence_;
  std::unordered_map<size_t, Diagnostic> reasons_;  // By root.
};

}  // namespace cleave::sequences
