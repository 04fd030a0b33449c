#pragma once

#include <functional>
#include <unordered_map>

#include "base/refusal.h"
#include "cleave/lower.h"
#include "cleave/targets.h"
#include "emit/journal.h"
#include "facts/inference.h"

namespace cleave::emit {

using namespace facts;

/// The graph being built fails in every run that reaches the current node. A branch or a loop's
/// body may never run, so only in the main graph does this mean that the model is invalid.
struct CertainFailure : Refusal {
  using Refusal::Refusal;
};

/// Counts of the work done so far, not including attempts that were undone.
struct Tally {
  size_t nodes = 0;
  size_t replaced = 0;  ///< Nodes and ports of the input that became something else.
  size_t costs = 0;     ///< Padding and copying that unrolling the enclosing loop might avoid.
};

/// What a value is computed from. Each includes those before it.
enum class Dependence { kConstants, kShapes, kData };

/// What all the passes over one model share.
struct Workspace {
  Model& model;
  const LowerOptions& options;
  Target target;
  Inference facts;
  int64_t opset;
  size_t node_limit;
  /// Whether the target runs the node as it is.
  std::function<bool(const Node&)> is_legal{};
  bool is_pinned = false;  ///< Whether the inputs now declare more than they did.

  const Graph* original = model.graph;  ///< The main graph as it came, with the pins.

  Journal journal{};
  Tally tally{};
  size_t assumptions = 0;  ///< How often Builder::assume has added to what the rules proved.
  /// The nodes that a runtime may get wrong as it loads the model.
  std::unordered_map<const Node*, LoadCheck> load_checks{};
  /// Why a node is still there although a pattern should have removed it.
  std::unordered_map<const Node*, Diagnostic> obstacles{};
  std::unordered_map<const Value*, Dependence> dependences{};  ///< Those asked for so far.
  const Node* source = nullptr;  ///< The input's node being rewritten. New ones are named after it.
};

}  // namespace cleave::emit
