// How a pass takes part in the walk.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "rewrite/replacement.h"

namespace cleave::rewrite {

/// Runs on the workspace's model, which is pruned and linked, and says whether it changed it.
using Pass = bool (*)(Workspace&);

/// A pattern's answer.
struct Outcome {
  enum class Kind { kDeclined, kKept, kReplaced };

  /// The node is gone, and these are its outputs.
  static Outcome replaced(Replacements results) { return {Kind::kReplaced, std::move(results)}; }
  /// The pattern has copied the node itself.
  static Outcome kept(Replacements results) { return {Kind::kKept, std::move(results)}; }
  /// The node is left to the next pattern, or else is copied. A reason says that it had to go, and
  /// is reported if the copy is still in the finished model.
  static Outcome declined(std::optional<Diagnostic> reason = {}) {
    return {Kind::kDeclined, {}, std::move(reason)};
  }

  Kind kind;
  Replacements results;
  std::optional<Diagnostic> reason{};
};

/// Is shown a node of the input model, and emits into the builder.
using Pattern = Outcome (*)(Walk&, Builder&, const Node&);

/// What a pass remembers between its patterns, and its part in the walk outside of nodes.
class PassState {
 public:
  virtual ~PassState() = default;

  /// A walk starts, maybe not for the first time.
  virtual void begin(Walk&) {}
  /// What an input of the model becomes, if not a copy.
  virtual std::optional<Replacement> take_in(Walk&, Ports&, const Port&) { return std::nullopt; }
  /// A graph is about to be rewritten. In every run, each of its outputs becomes the value at the
  /// same index of `destinations`, if there is one.
  virtual void enter(Walk&, Builder&, const Graph&, std::span<Value* const> /*destinations*/) {}
  /// The walk has built this graph, and pruned it.
  virtual void review(Walk&, const Graph&) {}
};

/// The patterns of one walk. Those for a node's own operator are tried first, each group in the
/// order in which it was added.
class Patterns {
 public:
  // These stand in for the name of a standard operator.
  static constexpr std::string_view kCall = "a call of a local function";
  static constexpr std::string_view kAnyOperator = "any operator";

  void add(std::string_view op, Pattern pattern) { patterns_[op].push_back(pattern); }
  template <typename State>
  void add_state() {
    states_.push_back(std::make_unique<State>());
  }

  std::span<const Pattern> find(std::string_view op) const {
    const auto found = patterns_.find(op);
    return found == patterns_.end() ? std::span<const Pattern>() : found->second;
  }
  const std::vector<std::unique_ptr<PassState>>& states() const { return states_; }

 private:
  std::unordered_map<std::string_view, std::vector<Pattern>> patterns_;
  std::vector<std::unique_ptr<PassState>> states_;
};

/// In a function with a `Patterns& patterns`: declares a pattern of this namespace, and adds it.
#define CLEAVE_PATTERN(op, pattern)              \
  Outcome pattern(Walk&, Builder&, const Node&); \
  patterns.add(op, pattern)

}  // namespace cleave::rewrite
