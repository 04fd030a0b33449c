#include "passes/legalize/open_shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "facts/evaluation.h"
#include "passes/sequences/kept.h"
#include "passes/specialize/specialize.h"

namespace cleave::legalize {
namespace {

/// Lengths, positions and switches are worth pinning. Images and sound are not.
bool is_setting(const Facts& facts) {
  if (is_real(facts.type)) {
    constexpr int64_t kMostReals = 4;
    return facts.rank() == 0 || (facts.rank() == 1 && facts.shape->front().constant() &&
                                 facts.shape->front().offset <= kMostReals);
  }
  return byte_width(facts.type) > 0 && facts.shape && facts.shape->size() <= 2;
}

/// These have no evaluator, and their rules do not read the contents that decide their shapes.
bool is_never_decided(const Node& node) {
  return node.is("Unique") || node.is("NonMaxSuppression") || node.op.starts_with("String") ||
         node.is("ImageDecoder");
}

}  // namespace

bool has_open_shape(Workspace& workspace, const Node& node) {
  return std::ranges::any_of(node.outputs, [&](const Value* output) {
    return output && !is_static(workspace.facts[output].shape);
  });
}

void OpenShapes::Unknowns::add(const Unknowns& other) {
  constexpr size_t kMostInputs = 8;
  on_data |= other.on_data;
  on_open_shape |= other.on_open_shape;
  if (!on_data) inputs.insert(other.inputs.begin(), other.inputs.end());
  on_data |= inputs.size() > kMostInputs;
  if (on_data) inputs.clear();
  if (!unevaluated) unevaluated = other.unevaluated;
}

OpenShapes::OpenShapes(Workspace& workspace)
    : workspace_(workspace), unknowns_(workspace.model.values.size()) {
  trace(*workspace.model.graph);
}

void OpenShapes::trace(const Graph& graph) {
  // The parts that --flatten-io makes take no --value.
  std::set<std::string_view> own_inputs;
  if (!graph.owner) {
    for (const Port& port : workspace_.original->inputs) own_inputs.insert(port.value->name);
  }
  for (const Port& port : graph.inputs) {
    const Value* input = port.value;
    if (workspace_.facts.is_known(input)) continue;
    const bool can_be_pinned =
        own_inputs.contains(input->name) && is_setting(workspace_.facts[input]);
    unknowns_[input->id] =
        can_be_pinned ? Unknowns{.inputs = {input->name}} : Unknowns{.on_data = true};
  }
  for (const Node* node : graph.nodes) {
    for (const Graph* subgraph : node->subgraphs()) trace(*subgraph);
    const Unknowns unknowns = through(*node);
    for (const Value* output : node->outputs) {
      if (output && !workspace_.facts.is_known(output)) unknowns_[output->id] = unknowns;
    }
  }
}

OpenShapes::Unknowns OpenShapes::through(const Node& node) const {
  if (node.is("Shape") || node.is("Size")) return {.on_open_shape = true};
  Unknowns all{.on_data = is_random(node) || !node.subgraphs().empty()};
  for (const Value* input : node.inputs) {
    if (input) all.add(unknowns_[input->id]);
  }
  if (!all.inputs.empty() && !node.is("Identity") && !find_evaluator(node))
    return {.on_data = true};
  if (!all.on_data && !all.on_open_shape && all.inputs.empty() && !all.unevaluated) {
    all.unevaluated = &node;
  }
  return all;
}

bool OpenShapes::inherits(const Node& node) const {
  const auto is_open = [&](const Value* input) {
    // Nothing else reports an input that is no tensor.
    const bool is_reported = input && (input->producer || input->graph->owner ||
                                       workspace_.facts[input].type != ElementType::kUndefined);
    return is_reported && !is_static(workspace_.facts[input].shape);
  };
  return std::ranges::any_of(node.inputs, is_open) || std::ranges::any_of(node.captures, is_open);
}

std::optional<Diagnostic> OpenShapes::explain(const Node& node) const {
  // The report on its output says what to pass.
  if (sequences::is_final_zip_map(node)) return std::nullopt;
  const int64_t opset =
      node.is_standard() ? workspace_.opset : workspace_.model.opset_of(node.domain);
  Unknowns cause{.on_data = is_never_decided(node)};
  for (const size_t index : shaping_inputs(node, opset)) {
    if (const Value* input = node.input(index)) cause.add(unknowns_[input->id]);
  }
  const auto because = [&](std::string why, std::string how) {
    return Diagnostic{"target.dynamic-shape",
                      fmt::format("the shape of this {} is not a constant",
                                  (node.source ? *node.source : node).op),
                      std::move(why), std::move(how)};
  };
  // What is counted or cut by a size that is open already is no new cause.
  if (cause.on_open_shape && !is_never_decided(node) && !node.is("NonZero")) return std::nullopt;
  if (cause.on_data || (!cause.inputs.empty() && cause.unevaluated)) {
    return because("the data decide it",
                   "run this node and those after it in another engine, or export the model with "
                   "results of a fixed size");
  }
  if (!cause.inputs.empty()) {
    return because(
        fmt::format("the value of '{}' decides it", fmt::join(cause.inputs, "' and '")),
        "if that is the same in every run, pass " + specialize::value_options(cause.inputs));
  }
  if (cause.on_open_shape || inherits(node)) return std::nullopt;
  if (cause.unevaluated) {
    return because(fmt::format("it depends on {}, whose result is too large to work out or may "
                               "differ between runtimes",
                               path_of(*cause.unevaluated)),
                   "export the model with that result as a constant");
  }
  if (!has_rule(node, opset)) {
    return because(
        fmt::format("Cleave has no shape rule for {} at this opset", node.qualified_op()),
        "export the model with other operators in its place, or pick a target that "
        "allows dynamic shapes");
  }
  return because("its inputs do not fit it, or runtimes disagree on the shape that they give",
                 "check the pinned sizes, and the node's inputs and attributes");
}

}  // namespace cleave::legalize
