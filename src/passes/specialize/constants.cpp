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

/// Whether the budget covers what the node's results take beyond the constants that it reads.
bool pay_for(FoldBudget& budget, Builder& b, const Node& node) {
  constexpr size_t kFreeBytes = 256;  // A node and its names take as much.
  const auto bytes_of = [&](const Value* value) {
    const Facts& facts = b.facts(value);
    const Dim count = b.dims().product(facts.shape.value_or(Shape{}));
    return static_cast<uint64_t>(count.constant().value_or(0)) * byte_width(facts.type);
  };
  uint64_t results = 0;
  uint64_t covered = kFreeBytes;
  for (const Value* output : node.outputs) results += bytes_of(output);
  for (const Value* input : node.inputs) covered += b.facts(input).constant ? bytes_of(input) : 0;
  if (results <= covered || node.op == "Constant") return true;
  if (results > budget.bytes) return false;
  budget.bytes -= results;
  return true;
}

}  // namespace

void FoldBudget::begin(Walk& walk) {
  bytes = size_t{64} << 10U;
  for_each_node(*walk.workspace().model.graph, [&](const Node&) { bytes += 64; });
}

Outcome fold_constant(Walk& walk, Builder& b, const Node& node) {
  if (b.target().shape_arithmetic || !node.is_standard() || node.op == "Identity" ||
      node.outputs.empty() || !node.subgraphs().empty()) {
    return Outcome::declined();
  }
  Replacements copy = walk.copy_node(b, node);
  std::optional<Replacements> constants = constants_for(b, copy);
  if (!constants || !pay_for(walk.state<FoldBudget>(), b, *copy[0].tensor->producer)) {
    return Outcome::kept(std::move(copy));
  }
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
