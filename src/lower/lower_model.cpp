#include "lower/lower_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "graph/names.h"
#include "graph/prune.h"
#include "lower/declarations.h"
#include "lower/interface.h"
#include "lower/pin.h"
#include "lower/shields.h"

namespace cleave::lower {
namespace {

using FunctionSet = std::unordered_set<const Graph*>;  // By body.

/// Inlining and unrolling may add this many nodes, and `kNodesPerNode` for each that the model has.
constexpr size_t kSpareNodes = 1'000'000;
constexpr size_t kNodesPerNode = 200;

void add_callees(const Graph& graph, const Catalog& catalog, FunctionSet& reached) {
  for_each_node(graph, [&](const Node& node) {
    const Function* function = catalog.callee(node);
    if (function && reached.insert(function->body).second)
      add_callees(*function->body, catalog, reached);
  });
}

/// The functions that inlining has left without a caller, and uncalled ones that hold sequences.
FunctionSet spare_functions(const Model& model, const Graph& original, const Catalog& catalog) {
  FunctionSet called_before;
  FunctionSet needed;
  add_callees(original, catalog, called_before);
  add_callees(*model.graph, catalog, needed);
  for (const Function& function : model.functions) {
    if (called_before.contains(function.body) || catalog.summary(*function.body).has_sequences)
      continue;
    needed.insert(function.body);
    add_callees(*function.body, catalog, needed);
  }
  FunctionSet spare;
  for (const Function& function : model.functions) {
    if (!needed.contains(function.body)) spare.insert(function.body);
  }
  return spare;
}

std::map<std::string, int64_t> count_operators(const Model& model) {
  std::map<std::string, int64_t> counts;
  const auto count = [&](const Node& node) {
    ++counts[node.is_standard() ? node.op : node.domain + "." + node.op];
  };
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

void note_run_time_shapes(Report& report, const Target& target, const Graph& graph) {
  const auto is_cut_at_run_time = [](const Report::Sequence& list) { return !list.advice.empty(); };
  const std::set<std::string> names = symbolic_dims(graph);
  if (!report.is_complete() || std::ranges::none_of(report.sequences, is_cut_at_run_time)) return;
  report.notes.push_back(
      {"note.run-time-shapes", "some lengths or cuts are computed at run time",
       fmt::format("{} cannot follow every such computation", target.name),
       names.empty() ? "if it refuses the model, export one whose shapes do not depend on its data"
                     : fmt::format("if it refuses the model, pass --dim {}=N",
                                   fmt::join(names, "=N --dim "))});
}

/// A model of nothing but calls need not import the standard operators that its functions use.
int64_t standard_opset(const Model& model) {
  int64_t opset = model.standard_opset();
  for (size_t i = 0; opset == 0 && i < model.functions.size(); ++i) {
    const auto found = model.functions[i].opsets.find("");
    if (found != model.functions[i].opsets.end()) opset = found->second;
  }
  return opset;
}

}  // namespace

Outcome lower_model(Model& model, const TensorReader& reader, const LowerOptions& options) {
  Result<Target> target = find_target(options.target);
  if (!target) throw Refusal(target.error());
  const int64_t opset = standard_opset(model);
  const bool is_too_old = opset > 0 && opset < since::kLowestSupported && target->name != "onnx";
  if (is_too_old) target = find_target("onnx");
  pin_dims(model, options);
  const Catalog catalog(model);
  KeptSequences kept(model, catalog, options.flatten_io);
  std::map<std::string, int64_t> before = count_operators(model);
  Graph* original = model.graph;
  const size_t original_values = model.values.size();
  const size_t node_limit = kSpareNodes + kNodesPerNode * model.nodes.size();

  Journal journal;
  // A walk that finds more sequences that must stay has already lowered parts of them.
  while (model.graph == original) {
    const size_t kept_before = kept.size();
    Inference facts(reader);
    Workspace workspace{model, facts, *target, opset, node_limit, !options.dims.empty()};
    Lowering lowering(workspace, catalog, kept, options, original_values);
    Builder main(workspace);
    try {
      lower_main_graph(lowering, main, *original);
    } catch (const Restart&) {
      if (kept.size() != kept_before) continue;
      throw Refusal({"model.type-mismatch", "a value is used both as a tensor and as a sequence",
                     "no runtime could run that", "export the model again"});
    } catch (const CertainFailure&) {
      if (kept.size() == kept_before) throw;
    }
    if (kept.size() != kept_before) continue;
    model.graph = &main.graph();
    prune(model);
    const Reach reach(model, workspace.has_pinned_dims);
    settle_declarations(workspace, reach);
    add_shields(workspace, reach);
    journal = std::move(workspace.journal);
  }

  const FunctionSet spare = spare_functions(model, *original, catalog);
  Outcome outcome{journal.to_report(),
                  journal.has_changes_since({}) || !spare.empty() || !options.dims.empty()};
  if (is_too_old) {
    outcome.report.remaining.push_back(
        {"target.opset", fmt::format("the model is not fitted to {}", options.target),
         fmt::format("its opset is {}, and the lowest that Cleave rewrites is {}", opset,
                     since::kLowestSupported),
         "raise it with onnx.version_converter, or export the model again"});
  }
  if (!target->shape_arithmetic) note_run_time_shapes(outcome.report, *target, *original);
  if (!outcome.is_changed) {
    model.graph = original;
    return outcome;
  }
  std::erase_if(model.functions,
                [&](const Function& function) { return spare.contains(function.body); });
  assign_names(model);
  outcome.report.operators = differences(std::move(before), count_operators(model));
  return outcome;
}

}  // namespace cleave::lower
