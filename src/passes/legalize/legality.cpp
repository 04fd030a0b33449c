#include "passes/legalize/legality.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"
#include "passes/legalize/legalize.h"
#include "passes/sequences/kept.h"

namespace cleave::legalize {
namespace {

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
    loop_limit,             //
    branch_limit,           //
    split_limit,            //
    concat_limit,           //
    zero_trips_limit,       //
    empty_constants_limit,  //
    empty_tensors_limit,    //
    opset_limit,            //
    operator_limit,         //
    type_limit,             //
    data_shapes_limit,      //
    gap_limit,              //
    transpose_limit,        //
    rank_limit,             //
    dynamic_split_limit,    //
    branch_shapes_limit,    //
    carried_shapes_limit,   //
    static_shapes_limit,    //
};

void check_opset(Workspace& workspace) {
  const Repertoire& repertoire = workspace.target.repertoire;
  if (repertoire.has_opset(workspace.opset) || wants_lower_opset(workspace)) return;
  const int64_t nearest =
      std::clamp(workspace.opset, repertoire.lowest_opset, repertoire.highest_opset);
  workspace.journal.add_remaining(
      nullptr,
      {"target.opset",
       fmt::format("{} cannot read opset {}", workspace.target.name, workspace.opset),
       fmt::format("it reads opsets {} to {}", repertoire.lowest_opset, repertoire.highest_opset),
       fmt::format("export the model at opset {}", nearest)});
}

void check_returned_inputs(Workspace& workspace) {
  for (const Port& port : unreturnable_inputs(workspace)) {
    workspace.journal.add_remaining(
        nullptr, {"target.form",
                  fmt::format("{} cannot return the input '{}' as an output", workspace.target.name,
                              port.value->name),
                  "it does not load a model in which one value is both",
                  "export the model without that output, or give it a name of its own"});
  }
}

bool has_optional_port(const Graph& graph) {
  const auto is_optional = [](const Port& port) {
    return port.declaration && port.declaration->type.is_optional;
  };
  return std::ranges::any_of(graph.inputs, is_optional) ||
         std::ranges::any_of(graph.outputs, is_optional);
}

}  // namespace

std::vector<Port> unreturnable_inputs(const Workspace& workspace) {
  if (!workspace.target.repertoire.has_gap("input:output")) return {};
  std::vector<Port> ports = workspace.model.graph->inputs;
  std::erase_if(ports, [](const Port& port) { return !port.value->is_output; });
  return ports;
}

Legality::Legality(const Target& target) {
  for (const auto limit_of : kLimits) {
    if (std::optional<Limit> limit = limit_of(target)) limits_.push_back(*std::move(limit));
  }
  std::ranges::move(fault_limits(target), std::back_inserter(limits_));
}

const Limit* Legality::broken_limit(Workspace& workspace, const Node& node) const {
  // The node that stands for `training_info` is never written.
  if (node.domain == "cleave" && node.outputs.empty()) return nullptr;
  const Limit* first = nullptr;
  for (const Limit& limit : limits_) {
    if (!limit.op.empty() && !node.is(limit.op)) continue;
    if (first && limit.rewrites.empty()) continue;
    if (limit.is_broken_by && !limit.is_broken_by(workspace, node)) continue;
    if (!limit.rewrites.empty()) return &limit;
    first = &limit;
  }
  const bool is_folded = first && workspace.target.folds_constants &&
                         dependence_of(workspace, node) == Dependence::kConstants;
  return is_folded ? nullptr : first;
}

std::optional<Diagnostic> Legality::complaint(Workspace& workspace, const Node& node) const {
  if (const auto known = workspace.obstacles.find(&node); known != workspace.obstacles.end()) {
    return known->second;
  }
  const Limit* limit = broken_limit(workspace, node);
  if (!limit) return std::nullopt;
  Diagnostic reason = limit->complaint;
  reason.what = fmt::format("{} cannot run {}", workspace.target.name,
                            limit->describe ? limit->describe(workspace, node) : reason.what);
  if (node.op.starts_with("Optional") && !workspace.options.flatten_io &&
      has_optional_port(*workspace.model.graph)) {
    reason.how = "pass --flatten-io, which lets the optional go";
  }
  return reason;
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
  check_opset(workspace);
  check_returned_inputs(workspace);
  for (Diagnostic& loss : lost_outputs(workspace)) {
    workspace.journal.add_remaining(nullptr, std::move(loss));
  }
  for_each_node(*workspace.model.graph, [&](const Node& node) {
    // The report already says why such a node's list stays, or where its trouble starts.
    const Limit* limit = legality.broken_limit(workspace, node);
    const bool is_told = !limit || limit->is_inherited || sequences::is_sequence_op(node);
    if (is_told && !workspace.obstacles.contains(&node)) return;
    if (std::optional<Diagnostic> reason = legality.complaint(workspace, node)) {
      workspace.journal.add_remaining(&node, *std::move(reason));
    }
  });
  return false;
}

}  // namespace cleave::legalize
