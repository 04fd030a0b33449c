// An If that asks whether something is empty is dropped if it makes no difference: the branch for
// other inputs is followed with that extent at 0, and must then give the same empty results as the
// guard does, with no node that could fail.
#include <algorithm>
#include <unordered_map>

#include "emit/transaction.h"
#include "facts/bounds.h"
#include "passes/control/control.h"
#include "passes/control/hazards.h"
#include "passes/control/speculation.h"

namespace cleave::control {
namespace {

/// The branch at `side` is taken only if `count` is 0.
struct Guard {
  Dim count;
  size_t side;
};

std::optional<Guard> read_guard(Builder& b, const Value* condition) {
  size_t side = 0;
  const Node* test = condition->producer;
  for (; test && test->inputs.size() == 1; test = test->input(0)->producer) {
    const Facts& operand = b.facts(test->input(0));
    if (test->is("Cast") && operand.type == ElementType::kInt64 && operand.scalar()) {
      return Guard{*operand.scalar(), 1 - side};
    }
    if (operand.type != ElementType::kBool) return std::nullopt;
    if (test->is("Not")) {
      side = 1 - side;
    } else if (!test->is("Cast") && !test->is("Identity")) {
      return std::nullopt;
    }
  }
  if (!test) return std::nullopt;
  std::optional<Dim> left = b.facts(test->input(0)).scalar();
  std::optional<Dim> right = b.facts(test->input(1)).scalar();
  if (!left || !right) return std::nullopt;
  if (test->is("Equal") && (*left == 0 || *right == 0))
    return Guard{b.dims().add(*left, *right), side};
  if (test->is("Greater")) std::swap(left, right);
  if (!test->is("Greater") && !test->is("Less")) return std::nullopt;
  if (*left == 0) return Guard{*right, 1 - side};
  return *right == 1 ? std::optional(Guard{*left, side}) : std::nullopt;
}

/// Infers nodes again, for the runs in which a Dim that is never negative is 0.
class EmptyRun {
 public:
  EmptyRun(Builder& b, Dim zero) : b_(b), zero_(zero) {}

  /// Says whether the node is sure to succeed.
  bool follow(const Node& node) {
    Node shadow = node;
    for (Value*& input : shadow.inputs) input = shadow_of(input);
    for (Value*& output : shadow.outputs) output = shadow_of(output);
    const Finding finding = b_.facts().infer(shadow, b_.opset(), b_.depth());
    for (const Value* output : shadow.outputs) {
      if (output) b_.facts().set(output, narrowed(b_.facts(output)));
    }
    return !finding.contradiction && hazard_of(b_.facts(), shadow) == Hazard::kNone;
  }

  bool are_same_and_empty(Value* first, Value* second) {
    if (!first || !second) return false;
    const std::optional<Shape> shape = b_.facts(shadow_of(first)).shape;
    return shape && shape == b_.facts(shadow_of(second)).shape &&
           std::ranges::count(*shape, Dim(0)) > 0;
  }

 private:
  Value* shadow_of(Value* value) {
    if (!value) return nullptr;
    Value*& shadow = shadows_[value];
    if (!shadow) b_.facts().set(shadow = b_.new_value("empty"), narrowed(b_.facts(value)));
    return shadow;
  }

  Facts narrowed(Facts facts) const {
    for (std::optional<std::vector<Dim>>* list : {&facts.shape, &facts.contents}) {
      if (*list)
        std::ranges::transform(**list, (*list)->begin(), [&](Dim dim) { return narrowed(dim); });
    }
    return facts;
  }

  Dim narrowed(Dim dim) const {
    Dims& dims = b_.dims();
    const auto vanishes = [&](Dim factor) {
      return dims.is_nonnegative(factor) &&
             (is_at_most(dims, factor, 0) || is_at_most(dims, factor, zero_));
    };
    return vanishes(dim) || std::ranges::any_of(dims.factors(dim), vanishes) ? 0 : dim;
  }

  Builder& b_;
  Dim zero_;
  std::unordered_map<const Value*, Value*> shadows_;
};

}  // namespace

Outcome drop_empty_guard(Walk& walk, Builder& b, const Node& node) try {
  const std::optional<Both<const Graph*>> graphs = branches_of(node);
  // Each level of nesting would double the attempts.
  if (!graphs || !needs_fixed_structure(b.target()) || walk.catalog().summary(node).nesting > 1) {
    return Outcome::declined();
  }
  const std::optional<Guard> guard = read_guard(b, walk.tensor(node.input(0), node));
  if (!guard || guard->count.constant() || !b.dims().is_nonnegative(guard->count)) {
    return Outcome::declined();
  }
  Transaction attempt(b);
  const size_t first = b.graph().nodes.size();
  const size_t assumptions = b.workspace().assumptions;
  Replacements results = walk.rewrite_graph(b, *(*graphs)[1 - guard->side], {}, GraphMode::kInline);
  const std::vector<Node*> nodes(b.graph().nodes.begin() + static_cast<ptrdiff_t>(first),
                                 b.graph().nodes.end());
  {
    const Transaction only_for_facts(b);
    const Replacements empty =
        walk.rewrite_graph(b, *(*graphs)[guard->side], {}, GraphMode::kInline);
    if (b.workspace().assumptions != assumptions) return Outcome::declined();
    for (const Dim factor : b.dims().factors(guard->count)) {
      if (factor.constant()) continue;
      EmptyRun run(b, factor);
      bool holds = b.dims().is_nonnegative(factor) &&
                   std::ranges::all_of(nodes, [&](const Node* each) { return run.follow(*each); });
      for (size_t i = 0; holds && i < results.size(); ++i) {
        holds = run.are_same_and_empty(results[i].tensor, empty[i].tensor);
      }
      if (!holds) return Outcome::declined();
    }
  }
  attempt.commit();
  return Outcome::replaced(std::move(results));
} catch (const CertainFailure&) {
  return Outcome::declined();
}

}  // namespace cleave::control
