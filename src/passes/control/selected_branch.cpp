// For a target without If: both branches are computed, and the condition picks their results.
#include <fmt/format.h>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "passes/control/control.h"
#include "passes/control/deciders.h"
#include "passes/control/speculation.h"

namespace cleave::control {
namespace {

Replacements select(Walk& walk, Builder& b, const Node& node, Both<const Graph*> graphs,
                    Value* condition) {
  Transaction attempt(b);
  if (const std::optional<Shape>& shape = b.facts(condition).shape;
      shape && b.dims().equal(b.dims().product(*shape), 1) == false) {
    throw CannotSpeculate{"it is not a single bool"};
  }
  condition = as_scalar(b, condition);
  const Both<Value*> is_taken{condition, b.op("Not", {condition})};
  Both<Replacements> results;
  for (const size_t side : {0, 1}) {
    results[side] = speculate(walk, b, is_taken[side], [&] {
      return walk.rewrite_graph(b, *graphs[side], {}, GraphMode::kInline);
    });
  }
  Replacements outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!node.outputs[i]) continue;
    outputs[i] =
        pick(walk, b, {results[1][i], results[0][i]}, to_int64(b, condition), *node.outputs[i]);
  }
  attempt.commit();
  return outputs;
}

Diagnostic why_it_stays(Builder& b, const Value* condition, const CannotSpeculate& obstacle) {
  Deciders deciders(b);
  deciders.of_contents(condition);
  const std::string options = deciders.options_unless_worse_than(obstacle.options);
  return {"target.if", fmt::format("{} cannot run this If", b.target().name),
          fmt::format("its condition depends on {}, and both branches cannot be computed, since {}",
                      deciders.in_words(), obstacle.why),
          !options.empty()            ? "decide it with " + options
          : !obstacle.options.empty() ? "fix the shapes in its branches with " + obstacle.options
                                      : "export one model for each branch"};
}

}  // namespace

Outcome select_branch(Walk& walk, Builder& b, const Node& node) {
  const bool is_speculating = walk.state<Memo>().speculations > 0;
  const std::optional<Both<const Graph*>> graphs = branches_of(node);
  if (!graphs || (b.target().branches && !is_speculating)) return Outcome::declined();
  Value* condition = walk.tensor(node.input(0), node);
  if (const std::optional<int64_t> known = b.facts().integer(condition)) {
    const Graph& taken = *(*graphs)[*known != 0 ? 0 : 1];
    return Outcome::replaced(walk.rewrite_graph(b, taken, {}, GraphMode::kInline, node.outputs));
  }
  try {
    return Outcome::replaced(select(walk, b, node, *graphs, condition));
  } catch (const CannotSpeculate& obstacle) {
    if (is_speculating) throw;
    return Outcome::declined(why_it_stays(b, condition, obstacle));
  }
}

}  // namespace cleave::control
