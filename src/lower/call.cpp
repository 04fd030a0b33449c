// A call of a local function is inlined if anything in it changes, since what a sequence becomes
// depends on the caller's shapes. Otherwise it stays, and inlining has only served for its facts.
#include <fmt/format.h>

#include <algorithm>

#include "lower/lowering.h"

namespace cleave::lower {
namespace {

/// Past this many nodes in all, calls without sequences are no longer looked into.
constexpr double kMostNodesForFacts = 200'000;

void import_opsets(Model& model, const Function& function) {
  for (const auto& [domain, version] : function.opsets) {
    if (!model.opsets.contains(domain)) model.added_opsets.try_emplace(domain, version);
  }
}

}  // namespace

void lower_call(Lowering& lowering, Builder& b, const Node& node, const Function& function) {
  const Catalog::Summary summary = lowering.catalog.summary(node);
  // A graph that is passed as an attribute only has a meaning inside the function.
  const bool must_inline =
      !node.subgraphs().empty() || std::ranges::any_of(node.inputs, [&](const Value* input) {
        return lowering.is_lowered_sequence(input);
      });
  if (!must_inline && !summary.has_sequences) {
    if (lowering.memo.nodes_inlined_for_facts + summary.nodes > kMostNodesForFacts) {
      return lowering.copy_node(b, lowering.copy_head(node), node);
    }
    lowering.memo.nodes_inlined_for_facts += static_cast<double>(function.body->nodes.size());
  } else if (summary.nodes > static_cast<double>(b.workspace().node_limit)) {
    throw Refusal({"limit.nodes",
                   fmt::format("the function '{}' expands to {:.3g} nodes", node.op, summary.nodes),
                   fmt::format("it must be inlined, and the limit for this model is {}",
                               b.workspace().node_limit),
                   "simplify how its calls nest"});
  }

  const Journal::Mark start = b.journal().mark();
  const size_t first_origin = b.count_origins();
  auto& load_checks = b.workspace().load_checks;
  const auto first_check = std::ssize(load_checks);
  Bindings results;
  {
    std::vector<const Attribute*> attributes = node.attributes;
    attributes.insert(attributes.end(), function.defaults.begin(), function.defaults.end());
    const Scoped call(lowering.call_attributes, std::move(attributes));
    Bindings arguments;
    for (const Value* input : node.inputs) arguments.push_back(lowering.take(input));
    results = lowering.lower_graph(b, *function.body, std::move(arguments), Placement::kInline,
                                   lowering.demands_on(node));
  }
  if (must_inline || b.journal().has_changes_since(start)) {
    b.journal().add_change();
    import_opsets(b.workspace().model, function);
    return lowering.bind_outputs(b, node, touched(std::move(results)));
  }
  b.forget_origins(first_origin);
  const Node& copy = lowering.append_copy(b, lowering.copy_head(node), node);
  if (std::any_of(load_checks.begin() + first_check, load_checks.end(),
                  [](const auto& check) { return check.second == LoadCheck::kMisjudges; })) {
    load_checks.emplace_back(&copy, LoadCheck::kMisjudges);
  }
  for (size_t i = 0; i < std::min(results.size(), copy.outputs.size()); ++i) {
    if (copy.outputs[i]) b.describe(copy.outputs[i], b.facts(std::get<Value*>(results[i])));
  }
}

}  // namespace cleave::lower
