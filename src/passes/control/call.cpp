// A call of a local function is inlined if anything in it changes, since what a sequence becomes
// depends on the caller's shapes. Otherwise it stays, and inlining has only served for its facts.
#include <fmt/format.h>

#include <algorithm>

#include "emit/transaction.h"
#include "passes/control/control.h"

namespace cleave::control {
namespace {

/// Past this many nodes in all, calls are no longer looked into just for their facts.
constexpr double kMostNodesForFacts = 200'000;

void import_opsets(Model& model, const Function& function) {
  for (const auto& [domain, version] : function.opsets) {
    if (!model.opsets.contains(domain)) model.added_opsets.try_emplace(domain, version);
  }
}

}  // namespace

Outcome rewrite_call(Walk& walk, Builder& b, const Node& node) {
  Workspace& workspace = b.workspace();
  const Function& function = *walk.catalog().callee(node);
  const Catalog::Summary summary = walk.catalog().summary(node);
  const auto is_compound = [&](const Value* input) {
    return walk.lookup(input).compound != nullptr;
  };
  // A graph that is passed as an attribute only has a meaning inside the function.
  bool must_inline = !node.subgraphs().empty() || std::ranges::any_of(node.inputs, is_compound);
  must_inline |= !b.target().repertoire.has_operator(node.qualified_op());
  // A function's inner values cannot be given shapes, which differ from call to call.
  must_inline |= !b.target().dynamic_shapes;
  // Only looking into a call shows whether it meets an engine's limits.
  if (!must_inline && !summary.has_work && b.target().name == "onnx") {
    double& inlined = walk.state<Memo>().nodes_inlined_for_facts;
    if (inlined + summary.nodes > kMostNodesForFacts) return Outcome::declined();
    inlined += static_cast<double>(function.body->nodes.size());
  } else if (summary.nodes > static_cast<double>(workspace.node_limit)) {
    throw Refusal({"limit.nodes",
                   fmt::format("the function '{}' expands to {:.3g} nodes", node.op, summary.nodes),
                   fmt::format("it must be inlined, and the limit for this model is {}",
                               workspace.node_limit),
                   "simplify how its calls nest"});
  }

  const bool follows_rewrite = walk.follows_rewrite(node);
  Replacements results;
  bool is_misjudged = false;
  {
    Transaction attempt(b);
    const size_t first = workspace.model.nodes.size();
    results = walk.rewrite_call(b, node);
    must_inline |= attempt.added().replaced > 0;
    // The later passes and the last check only see the main graph.
    for (size_t i = first; !must_inline && i < workspace.model.nodes.size(); ++i) {
      const Node& inner = workspace.model.nodes[i];
      must_inline = inner.source && !workspace.is_legal(inner);
      const auto check = workspace.load_checks.find(&inner);
      if (check == workspace.load_checks.end() || check->second == LoadCheck::kUnknown) continue;
      is_misjudged |= check->second == LoadCheck::kMisjudges;
      must_inline |= workspace.is_pinned || follows_rewrite;
    }
    if (must_inline) {
      attempt.commit();
      import_opsets(workspace.model, function);
      return Outcome::replaced(std::move(results));
    }
  }
  const Node& copy = walk.append_copy(b, walk.copy_head(node), node);
  if (is_misjudged) workspace.load_checks.emplace(&copy, LoadCheck::kMisjudges);
  for (size_t i = 0; i < std::min(results.size(), copy.outputs.size()); ++i) {
    if (copy.outputs[i]) b.describe(copy.outputs[i], b.facts(results[i].tensor));
  }
  return Outcome::kept({copy.outputs.begin(), copy.outputs.end()});
}

}  // namespace cleave::control
