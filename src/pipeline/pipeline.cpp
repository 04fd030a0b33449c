#include "pipeline/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "graph/names.h"
#include "graph/order.h"
#include "graph/prune.h"
#include "passes/control/control.h"
#include "passes/legalize/legality.h"
#include "passes/legalize/legalize.h"
#include "passes/partition/partition.h"
#include "passes/sequences/loops/blocks.h"
#include "passes/sequences/sequences.h"
#include "passes/specialize/specialize.h"
#include "pipeline/remedies.h"
#include "pipeline/standard_opset.h"

namespace cleave::pipeline {
namespace {

using namespace rewrite;

/// Inlining and unrolling may add this many nodes, and `kNodesPerNode` for each that the model has.
constexpr size_t kSpareNodes = 1'000'000;
constexpr size_t kNodesPerNode = 200;

/// These passes need each other's facts as they appear, so they share one walk.
bool walk_once(Workspace& workspace) {
  Patterns patterns;
  specialize::add_patterns(patterns);
  sequences::add_patterns(patterns);
  control::add_patterns(patterns);
  legalize::add_patterns(patterns);
  Model& model = workspace.model;
  const Catalog catalog(model, sequences::is_sequence_op);
  const Graph& original = *model.graph;
  const bool is_changed = walk_model(workspace, catalog, patterns);
  return control::drop_spare_functions(model, original, catalog) || is_changed;
}

constexpr Pass kPasses[] = {
    specialize::pin_inputs,        walk_once,
    sequences::drain_buffers,      control::share_weights,
    legalize::meet_limits,         legalize::copy_returned_inputs,
    legalize::settle_declarations, legalize::add_shields,
    legalize::separate_namesakes,  legalize::write_static_shapes,
};

/// Says whether any pass changed the model.
bool run_passes(Workspace& workspace) {
  Model& model = workspace.model;
  const Graph* input = model.graph;
  bool is_changed = false;
  for (const Pass pass : kPasses) {
    const bool pass_changed = pass(workspace);
    is_changed |= pass_changed;
    if (!pass_changed || model.graph == input) continue;
    prune(model);
    settle_order(*model.graph);
  }
  return is_changed;
}

std::map<std::string, int64_t> count_operators(const Model& model) {
  std::map<std::string, int64_t> counts;
  const auto count = [&](const Node& node) { ++counts[node.qualified_op()]; };
  for_each_node(*model.graph, count);
  for (const Function& function : model.functions) for_each_node(*function.body, count);
  return counts;
}

std::vector<Report::OperatorCount> differences(std::map<std::string, int64_t> before,
                                               std::map<std::string, int64_t> after) {
  for (const auto& entry : after) before.try_emplace(entry.first, 0);
  std::vector<Report::OperatorCount> changed;
  for (const auto& [op, count] : before) {
    if (count != after[op]) changed.push_back({op, count, after[op]});
  }
  return changed;
}

/// Says what could be fixed, for a target that may need it or that must have it.
void report_open_sizes(Report& report, const Target& target, const std::string& pins) {
  const auto is_cut_at_run_time = [](const Report::Sequence& list) { return !list.advice.empty(); };
  if (!pins.empty() && !target.dynamic_shapes) {
    report.remaining.insert(
        report.remaining.begin(),
        {"target.open-sizes", "some sizes of the inputs are not fixed",
         fmt::format("{} needs each shape to be a constant", target.name), "pass " + pins});
  } else if (target.shape_arithmetic) {
    return;
  } else if (!pins.empty()) {
    report.notes.push_back({"note.run-time-shapes", "some sizes of the inputs are not fixed",
                            fmt::format("{} cannot follow every computation on them", target.name),
                            "if it refuses the model, pass " + pins});
  } else if (report.is_complete() && std::ranges::any_of(report.sequences, is_cut_at_run_time)) {
    report.notes.push_back(
        {"note.run-time-shapes", "some lengths or cuts are computed at run time",
         fmt::format("{} cannot follow every such computation", target.name),
         "if it refuses the model, export one whose shapes do not depend on its data"});
  }
}

/// The report on the model as it now is. It leaves the journal as it was, to be asked again.
Report judge(Workspace& workspace) {
  const Journal::Mark mark = workspace.journal.mark();
  legalize::check_legality(workspace);
  Report report = workspace.journal.to_report();
  workspace.journal.rewind(mark);
  advise_values(report, workspace);
  report_open_sizes(report, workspace.target,
                    specialize::missing_pins(*workspace.original, *workspace.model.graph));
  return report;
}

std::vector<Diagnostic> without(std::vector<Diagnostic> all, const std::vector<Diagnostic>& some) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> known;
  for (const Diagnostic& one : some) known.emplace(one.node, one.code, one.what);
  std::erase_if(
      all, [&](const Diagnostic& one) { return known.contains({one.node, one.code, one.what}); });
  return all;
}

/// What no longer stands in the engine's way after the cut is what caused it.
void split_off_rest(Workspace& workspace, Lowering& lowering) {
  using enum partition::Partition::Outcome;
  partition::Partition parts = partition::partition(workspace);
  Report& report = lowering.report;
  if (parts.outcome == kCut) {
    std::vector<Diagnostic> left = judge(workspace).remaining;
    parts.summary.is_cut = lowering.is_changed = true;
    report.remaining = without(std::move(report.remaining), left);
    // A sequence is not lowered by moving to the rest.
    for (Diagnostic& gone : report.remaining) {
      (gone.code.starts_with("stays.") ? left : parts.summary.causes).push_back(std::move(gone));
    }
    report.remaining = std::move(left);
  } else if (parts.outcome == kNothing) {
    report.remaining.push_back(
        {"rest.nothing", fmt::format("{} would get nothing to run", workspace.target.name),
         "no result that it can compute comes before what it cannot, so the model is not cut",
         "remove the first obstacle, or run the whole model in onnxruntime"});
  }
  report.rest = std::move(parts.summary);
  lowering.rest = std::move(parts.rest);
}

}  // namespace

Lowering run(Model& model, const TensorReader& reader, const LowerOptions& options) {
  Result<Target> target = find_target(options.target);
  if (!target) throw Refusal(target.error());
  const int64_t opset = standard_opset(model, *target);
  const bool is_too_old = opset < since::kLowestSupported && target->name != "onnx";
  if (is_too_old) target = find_target("onnx");

  Workspace workspace{
      model,   options,
      *target, Inference(reader, target->shape_arithmetic ? kMostForShapes : kMostForTables),
      opset,   kSpareNodes + kNodesPerNode * model.nodes.size()};
  const legalize::Legality legality(*target);
  workspace.is_legal = [&](const Node& node) {
    return !workspace.obstacles.contains(&node) && !legality.broken_limit(workspace, node);
  };
  std::map<std::string, int64_t> before = count_operators(model);
  std::vector<Report::Input> inputs = describe_inputs(model);
  Graph* original = model.graph;
  Lowering outcome{.is_changed = run_passes(workspace)};
  if (outcome.is_changed && model.standard_opset() < 1) model.added_opsets[""] = opset;
  outcome.report = judge(workspace);
  if (outcome.is_changed || options.rest) assign_names(model);
  if (outcome.is_changed) {
    outcome.report.operators = differences(std::move(before), count_operators(model));
  }
  if (options.rest) split_off_rest(workspace, outcome);
  if (std::optional<Diagnostic> note = legalize::lower_opset(workspace)) {
    outcome.report.notes.push_back(*std::move(note));
    if (!std::exchange(outcome.is_changed, true)) assign_names(model);
  }
  if (is_too_old) {
    outcome.report.remaining.push_back(
        {"target.opset", fmt::format("the model is not fitted to {}", options.target),
         fmt::format("its opset is {}, and the lowest that Cleave rewrites is {}", opset,
                     since::kLowestSupported),
         "raise it with onnx.version_converter, or export the model again"});
  }
  outcome.report.target = options.target;
  outcome.report.is_changed = outcome.is_changed;
  outcome.report.inputs = std::move(inputs);
  outcome.report.remedies = find_remedies(outcome.report, workspace);
  if (!outcome.is_changed) model.graph = original;
  return outcome;
}

}  // namespace cleave::pipeline
