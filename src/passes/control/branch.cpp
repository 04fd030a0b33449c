// An If that stays. Compounds leave it as tensors, and a branch that can only fail is removed.
#include <fmt/format.h>

#include <algorithm>

#include "emit/transaction.h"
#include "passes/control/control.h"

namespace cleave::control {
namespace {

Replacements rebuild(Walk& walk, IfBuilder& branches, const Node& node, Both<const Graph*> graphs) {
  Builder& b = branches.outer();
  Transaction attempt(b);
  Node head = walk.copy_head(node);
  Both<Replacements> results;
  // A branch that failed before goes first, to spare rewriting the other one twice.
  const size_t first = walk.state<Memo>().failing_branches.contains(graphs[1]) ? 1 : 0;
  for (const size_t side : {first, 1 - first}) {
    results[side] = walk.rewrite_graph(branches.enter(side), *graphs[side], {},
                                       GraphMode::kOwnGraph, node.outputs);
  }
  const bool follows_rewrite = walk.follows_rewrite(node);
  Replacements outputs(node.outputs.size());
  std::vector<std::function<Replacement()>> compounds(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (results[0][i].compound && results[0][i].compound->is_like(results[1][i].compound.get())) {
      compounds[i] =
          results[0][i].compound->merge(walk, branches, *results[1][i].compound, node.outputs[i]);
      head.keep_if_unused = false;
      continue;
    }
    const Both<Port> ports{graphs[0]->outputs[i], graphs[1]->outputs[i]};
    outputs[i] = walk.copy_value(b, node.outputs[i], follows_rewrite);
    branches.add_output(outputs[i].tensor,
                        {walk.tensor(results[0][i], ports[0].value, node),
                         walk.tensor(results[1][i], ports[1].value, node)},
                        {ports[0].declaration, ports[1].declaration});
  }
  if (attempt.added().replaced > 0) head.keep_if_unused = false;
  for (const size_t side : {0, 1}) walk.attach(head, *graphs[side], branches.enter(side).graph());
  branches.finish(std::move(head));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (compounds[i]) outputs[i] = compounds[i]();
  }
  attempt.commit();
  return outputs;
}

}  // namespace

std::optional<Both<const Graph*>> branches_of(const Node& node) {
  const Both<const Graph*> graphs{node.subgraph("then_branch"), node.subgraph("else_branch")};
  const auto is_well_formed = [&](const Graph* graph) {
    return graph && graph->inputs.empty() && graph->outputs.size() == node.outputs.size();
  };
  if (!node.input(0) || !std::ranges::all_of(graphs, is_well_formed)) return std::nullopt;
  return graphs;
}

Outcome rewrite_if(Walk& walk, Builder& b, const Node& node) {
  const std::optional<Both<const Graph*>> found = branches_of(node);
  if (!found) return Outcome::declined();
  const Both<const Graph*> graphs = *found;
  IfBuilder branches(b);
  try {
    return Outcome::kept(rebuild(walk, branches, node, graphs));
  } catch (const CertainFailure& failure) {
    // The other branch is kept alone, and the runs that would take this one still fail.
    const size_t side = branches.side_at_work();
    walk.state<Memo>().failing_branches.insert(graphs[side]);
    b.journal().add_note(
        &node,
        {"note.failing-branch",
         fmt::format("the {} fails whenever it is taken, and now does so with an index error",
                     graphs[side]->role),
         failure.diagnostic.what, failure.diagnostic.how});
    Replacements results =
        walk.rewrite_graph(b, *graphs[1 - side], {}, GraphMode::kInline, node.outputs);
    Value* is_taken = walk.tensor(node.input(0), node);
    if (side == 1) is_taken = b.op("Not", {is_taken});
    for (Replacement& result : results) result = fail_if(b, is_taken, result);
    return Outcome::replaced(std::move(results));
  }
}

}  // namespace cleave::control
