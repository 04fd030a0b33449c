// For a target that cannot follow arithmetic on shapes, a known result becomes a constant.
#include "emit/transaction.h"
#include "passes/specialize/specialize.h"

namespace cleave::specialize {
namespace {

/// What stands for the outputs of a node that was just copied, if they are all known and small.
std::optional<Replacements> constants_for(Builder& b, const Replacements& outputs) {
  Replacements constants;
  for (const Replacement& output : outputs) {
    Value* value = output.tensor;
    if (!value) return std::nullopt;
    if (!b.facts(value).constant) {
      value = b.fold(value);
    } else {
      // A cast to the type that a constant has already.
      value = value->producer && value->producer->op.starts_with("Cast") ? value->producer->input(0)
                                                                         : nullptr;
    }
    if (!value) return std::nullopt;
    constants.emplace_back(value);
  }
  return constants;
}

}  // namespace

Outcome fold_constant(Walk& walk, Builder& b, const Node& node) {
  if (b.target().shape_arithmetic || !node.is_standard() || node.op == "Identity" ||
      node.outputs.empty() || !node.subgraphs().empty()) {
    return Outcome::declined();
  }
  Replacements copy = walk.copy_node(b, node);
  std::optional<Replacements> constants = constants_for(b, copy);
  if (!constants) return Outcome::kept(std::move(copy));
  copy[0].tensor->producer->keep_if_unused = false;
  return Outcome::replaced(*std::move(constants));
}

/// A Split that stays is left to the patterns that repair it.
Outcome fold_split(Walk& walk, Builder& b, const Node& node) {
  if (!b.facts().is_known(walk.lookup(node.input(0)).tensor)) return Outcome::declined();
  Transaction attempt(b);
  Outcome outcome = fold_constant(walk, b, node);
  if (outcome.kind == Outcome::Kind::kKept) {
    for (const Replacement& piece : outcome.results) {
      if (piece.tensor) piece.tensor->producer->keep_if_unused = false;
    }
    return Outcome::declined();
  }
  attempt.commit();
  return outcome;
}

}  // namespace cleave::specialize
