// An If whose condition is known becomes the branch that it takes.
#include "passes/specialize/specialize.h"

namespace cleave::specialize {

Outcome take_decided_branch(Walk& walk, Builder& b, const Node& node) {
  const std::optional<int64_t> known = b.facts().integer(walk.lookup(node.input(0)).tensor);
  // An If that is no concern of ours stays, if the target can run it.
  const bool runs_any = b.target().branches && b.target().branch_shapes && b.target().branch_ranks;
  const bool may_stay = runs_any && b.target().shape_arithmetic && !b.workspace().is_pinned;
  if (!known || (may_stay && !walk.follows_rewrite(node))) return Outcome::declined();
  const Graph* branch = node.subgraph(*known != 0 ? "then_branch" : "else_branch");
  if (!branch || !branch->inputs.empty()) return Outcome::declined();
  return Outcome::replaced(walk.rewrite_graph(b, *branch, {}, GraphMode::kInline, node.outputs));
}

}  // namespace cleave::specialize
