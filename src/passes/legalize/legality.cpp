#include "passes/legalize/legality.h"

#include <fmt/format.h>

#include "passes/legalize/legalize.h"

namespace cleave::legalize {
namespace {

// The walk removes what control flow it can, and says why a loop had to stay.
std::optional<Limit> loop_limit(const Target& target) {
  if (target.loops && target.scan_outputs) return std::nullopt;
  const auto collects = [](Workspace&, const Node& node) {
    return node.outputs.size() + 2 > node.inputs.size();
  };
  return Limit{"Loop",
               target.loops ? +collects : nullptr,
               {},
               {"target.loop", "this Loop", "it was not unrolled", "export the model without it"}};
}

std::optional<Limit> branch_limit(const Target& target) {
  if (target.branches) return std::nullopt;
  return Limit{
      "If",
      nullptr,
      {},
      {"target.if", "this If", "its condition is only known at run time",
       "pin the dimensions that decide it with --dim, or export one model for each branch"}};
}

constexpr std::optional<Limit> (*kLimits[])(const Target&) = {
    loop_limit, branch_limit, split_limit, concat_limit, zero_trips_limit, empty_constants_limit};

}  // namespace

Legality::Legality(const Target& target) {
  for (const auto limit_of : kLimits) {
    if (std::optional<Limit> limit = limit_of(target)) limits_.push_back(*std::move(limit));
  }
}

const Limit* Legality::broken_limit(Workspace& workspace, const Node& node) const {
  for (const Limit& limit : limits_) {
    if (!limit.op.empty() && !node.is(limit.op)) continue;
    if (!limit.is_broken_by || limit.is_broken_by(workspace, node)) return &limit;
  }
  return nullptr;
}

bool meet_limits(Workspace& workspace) {
  const Legality legality(workspace.target);
  const auto can_be_met = [&](const Node& node) {
    const Limit* limit = legality.broken_limit(workspace, node);
    return limit && !limit->rewrites.empty();
  };
  const auto meet = [&](Builder& b, Node& node) -> Edited {
    const Limit* limit = legality.broken_limit(workspace, node);
    for (size_t i = 0; limit && i < limit->rewrites.size(); ++i) {
      if (Edited results = limit->rewrites[i](b, node)) return results;
    }
    return std::nullopt;
  };
  // What one rewrite makes may break another limit.
  size_t rounds = 0;
  while (rounds < std::size(kLimits) && edit_nodes(workspace, can_be_met, meet)) ++rounds;
  return rounds > 0;
}

bool check_legality(Workspace& workspace) {
  const Legality legality(workspace.target);
  for_each_node(*workspace.model.graph, [&](const Node& node) {
    if (const auto known = workspace.obstacles.find(&node); known != workspace.obstacles.end()) {
      workspace.journal.add_remaining(&node, known->second);
    } else if (const Limit* limit = legality.broken_limit(workspace, node)) {
      Diagnostic complaint = limit->complaint;
      complaint.what = fmt::format("{} cannot run {}", workspace.target.name, complaint.what);
      workspace.journal.add_remaining(&node, std::move(complaint));
    }
  });
  return false;
}

}  // namespace cleave::legalize
