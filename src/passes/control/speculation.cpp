#include "passes/control/speculation.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "emit/ops.h"
#include "passes/control/deciders.h"
#include "passes/control/hazards.h"

namespace cleave::control {
namespace {

class Depth {
 public:
  explicit Depth(Walk& walk) : depth_(++walk.state<Memo>().speculations) {}
  ~Depth() { --depth_; }
  Depth(const Depth&) = delete;
  Depth& operator=(const Depth&) = delete;

 private:
  int& depth_;
};

std::string label_of(const Node& node) {
  return fmt::format("the {} at '{}'", node.source ? node.source->op : node.op, path_of(node));
}

/// Moves each guard before the node that reads it.
void restore_order(Graph& graph, size_t first) {
  const std::vector<Node*> nodes(graph.nodes.begin() + static_cast<ptrdiff_t>(first),
                                 graph.nodes.end());
  std::unordered_set<const Node*> unplaced(nodes.begin(), nodes.end());
  graph.nodes.resize(first);
  const auto place = [&](const auto& self, Node* node) -> void {
    if (unplaced.erase(node) == 0) return;
    for (const Value* input : node->inputs) {
      if (input) self(self, input->producer);
    }
    graph.nodes.push_back(node);
  };
  for (Node* node : nodes) place(place, node);
}

void disarm(Builder& b, size_t first, Value* is_needed) {
  std::vector<std::pair<Node*, Hazard>> guarded;
  for (Node* node : std::span(b.graph().nodes).subspan(first)) {
    const Hazard hazard = hazard_of(b.facts(), *node);
    if (hazard == Hazard::kNone) continue;
    const bool can_guard = hazard == Hazard::kIndex || hazard == Hazard::kDivisor;
    if (can_guard && b.opset() >= since::kWhere) {
      guarded.emplace_back(node, hazard);
    } else if (is_random(*node)) {
      throw CannotSpeculate{label_of(*node) + " would draw other random numbers"};
    } else {
      Deciders deciders(b);
      for (const Value* input : node->inputs) deciders.of_shape(input);
      for (const Value* output : node->outputs) deciders.of_shape(output);
      throw CannotSpeculate{label_of(*node) + " could fail where it did not run before",
                            hazard == Hazard::kShapes ? deciders.options() : ""};
    }
  }
  for (const auto& [node, hazard] : guarded) {
    node->inputs[1] = harmless_operand(b, *node, hazard, is_needed);
  }
  if (!guarded.empty()) restore_order(b.graph(), first);
}

const Value* before_identities(const Value* value) {
  while (value->producer && value->producer->is("Identity")) value = value->producer->input(0);
  return value;
}

/// The axis along which each tensor is the one before it with something after that.
std::optional<int64_t> axis_of_growth(const std::vector<Value*>& tensors) {
  std::optional<int64_t> axis;
  for (size_t i = 1; i < tensors.size(); ++i) {
    const Node* step = before_identities(tensors[i])->producer;
    if (!step || !step->is("Concat") || (axis && step->integer("axis") != axis) ||
        before_identities(step->input(0)) != before_identities(tensors[i - 1])) {
      return std::nullopt;
    }
    axis = step->integer("axis");
  }
  return axis;
}

bool have_one_shape(Builder& b, const std::vector<Value*>& tensors) {
  const std::optional<Shape> shape = b.facts(tensors[0]).shape;
  return shape && std::ranges::all_of(
                      tensors, [&](const Value* each) { return b.facts(each).shape == shape; });
}

}  // namespace

Replacements speculate(Walk& walk, Builder& b, Value* is_needed,
                       const std::function<Replacements()>& emit) try {
  const Depth depth(walk);
  const size_t first = b.graph().nodes.size();
  const size_t assumptions = b.workspace().assumptions;
  Replacements results = emit();
  disarm(b, first, is_needed);
  if (b.workspace().assumptions != assumptions) {
    throw CannotSpeculate{"the shapes of a list's elements only hold in the runs that read them"};
  }
  return results;
} catch (const CertainFailure& failure) {
  throw CannotSpeculate{fmt::format("one of its nodes would fail ({})", failure.diagnostic.what)};
}

void refuse_if_speculating(Walk& walk, const Node& node) {
  if (walk.state<Memo>().speculations == 0) return;
  throw CannotSpeculate{fmt::format("the {} at '{}' stays", node.op, path_of(node))};
}

void require_one_shape(Builder& b, const std::vector<Value*>& tensors, const Value& original) {
  if (have_one_shape(b, tensors)) return;
  Deciders deciders(b);
  for (const Value* tensor : tensors) deciders.of_shape(tensor);
  throw CannotSpeculate{fmt::format("the shape of '{}' may depend on that", original.name),
                        deciders.options()};
}

// Not Where: onnxruntime's turns -0.0 into 0.0, and lacks several types.
Value* pick(Builder& b, const std::vector<Value*>& candidates, Value* index,
            const Value& original) {
  const Facts first = b.facts(candidates[0]);
  const auto equals_first = [&](const Value* other) {
    const Facts& facts = b.facts(other);
    return before_identities(other) == before_identities(candidates[0]) ||
           (first.contents && facts.contents == first.contents && facts.shape == first.shape);
  };
  if (std::ranges::all_of(candidates, equals_first)) return candidates[0];
  const std::optional<int64_t> axis = axis_of_growth(candidates);
  if (axis && first.shape && b.opset() >= since::kSliceBoundsAsInputs) {
    std::vector<Value*> parts;
    parts.reserve(candidates.size());
    for (Value* candidate : candidates) parts.push_back(extent_of(b, candidate, *axis));
    Value* end = gather(b, concat(b, std::move(parts)), as_index(b, index));
    return slice(b, candidates.back(), *axis, 0, end);
  }
  require_one_shape(b, candidates, original);
  return gather(b, stack(b, candidates), index);
}

Replacement pick(Walk& walk, Builder& b, const Replacements& candidates, Value* index,
                 const Value& original) {
  std::vector<Value*> tensors;
  std::vector<const Compound*> compounds;
  for (const Replacement& candidate : candidates) {
    if (candidate.tensor) tensors.push_back(candidate.tensor);
    if (candidate.compound) compounds.push_back(candidate.compound.get());
  }
  if (tensors.size() == candidates.size()) return pick(b, tensors, index, original);
  const auto is_of_one_kind = [&](const Compound* other) { return compounds[0]->is_like(other); };
  if (compounds.size() < candidates.size() || !std::ranges::all_of(compounds, is_of_one_kind)) {
    throw CannotSpeculate{fmt::format("the type of '{}' depends on that", original.name)};
  }
  if (std::ranges::count(compounds, compounds[0]) == std::ssize(compounds)) return candidates[0];
  return compounds[0]->pick(walk, b, compounds, index, original);
}

}  // namespace cleave::control
