#include "passes/partition/partition.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "emit/types.h"
#include "graph/order.h"
#include "passes/control/control.h"
#include "passes/legalize/legality.h"
#include "passes/partition/sides.h"
#include "passes/partition/summary.h"
#include "passes/sequences/kept.h"

namespace cleave::partition {
namespace {

using rewrite::Catalog;

/// A model with the same imports and metadata, and an empty graph.
Model empty_rest(const Model& model) {
  Model rest;
  rest.ir_version = model.ir_version;
  rest.opsets = model.opsets;
  rest.added_opsets = model.added_opsets;
  rest.opaque = model.opaque;
  rest.graph = &rest.graphs.emplace_back(Graph{.name = model.graph->name + "_rest"});
  return rest;
}

/// A runtime enforces what an input declares, so only what is proved may be.
StoredType proved_type(Workspace& workspace, const Value* value) {
  return type_from_facts(workspace.facts, value, false);
}

void hand_outputs_on(Workspace& workspace, Graph& rest) {
  rest.outputs = workspace.model.graph->outputs;
  std::unordered_set<const Value*> seen;
  for (Port port : rest.outputs) {
    if (!seen.insert(port.value).second) continue;
    const StoredType proved = proved_type(workspace, port.value);
    const StoredType& stored = port.declaration->type;
    if (stored.is_tensor() || stored.content == StoredType::Content::kUnknown) {
      port.declaration = add_declaration(workspace.model, proved, port.declaration);
    }
    rest.inputs.push_back(port);
  }
}

/// The side's nodes, with the inputs, weights and stored shapes that go with them.
Graph part_of(const Graph& whole, const Side& side, const std::vector<Value*>& crossing) {
  const std::unordered_set<const Value*> ports(crossing.begin(), crossing.end());
  const auto is_unread = [&](const auto& item) { return !side.needs.contains(item.value); };
  Graph part = whole;
  std::erase_if(part.nodes, [&](const Node* node) { return !side.nodes.contains(node); });
  std::erase_if(part.inputs, is_unread);
  std::erase_if(part.initializers, is_unread);
  std::erase_if(part.annotations, [&](const Port& port) {
    const Node* producer = port.value->producer;
    return ports.contains(port.value) ||
           (producer ? !side.nodes.contains(producer) : is_unread(port));
  });
  return part;
}

/// Whether onnxruntime's inference treats some node of the graph in this way.
bool has_load_check(const Workspace& workspace, const Graph& graph, LoadCheck check) {
  bool is_found = false;
  for_each_node(graph, [&](const Node& node) {
    const auto found = workspace.load_checks.find(&node);
    is_found |= found != workspace.load_checks.end() && found->second == check;
  });
  return is_found;
}

/// A shape that a shield has hidden must not show again on an input.
std::vector<Port> crossing_inputs(Workspace& workspace, const Graph& rest,
                                  const std::vector<Value*>& crossing) {
  const bool hides_ranks = has_load_check(workspace, rest, LoadCheck::kRejects);
  const bool hides_extents = has_load_check(workspace, rest, LoadCheck::kMisjudges);
  std::vector<Port> ports;
  for (Value* value : crossing) {
    StoredType type = proved_type(workspace, value);
    if (hides_ranks) type.shape.reset();
    if (hides_extents && type.shape) std::ranges::fill(*type.shape, StoredDim{});
    ports.push_back({value, add_declaration(workspace.model, std::move(type), nullptr)});
  }
  return ports;
}

/// An output of the whole keeps its declaration.
std::vector<Port> crossing_outputs(Workspace& workspace, const std::vector<Value*>& crossing) {
  std::unordered_map<const Value*, const Declaration*> declared;
  for (const auto& [value, declaration] : workspace.model.graph->outputs) {
    declared.emplace(value, declaration);
  }
  std::vector<Port> ports;
  for (Value* value : crossing) {
    const Declaration*& declaration = declared[value];
    if (!declaration) {
      declaration = add_declaration(workspace.model, proved_type(workspace, value), nullptr);
    }
    ports.push_back({value, declaration});
  }
  return ports;
}

std::vector<Function> functions_for(const Graph& graph, const Model& model,
                                    const Catalog& catalog) {
  control::FunctionSet called;
  control::add_callees(graph, catalog, called);
  std::vector<Function> functions = model.functions;
  std::erase_if(functions, [&](const Function& one) { return !called.contains(one.body); });
  return functions;
}

void cut(Workspace& workspace, const Catalog& catalog, Sides sides, Model& rest) {
  Model& model = workspace.model;
  Graph& whole = *model.graph;
  // Callers still give an input that nothing reads, and engines stumble over one.
  for (const Port& port : whole.inputs) {
    if (!port.value->initializer && !sides.engine.needs.contains(port.value)) {
      sides.rest.needs.insert(port.value);
    }
  }
  Graph back = part_of(whole, sides.rest, sides.crossing);
  const std::vector<Port> handed = crossing_inputs(workspace, back, sides.crossing);
  back.inputs.insert(back.inputs.begin(), handed.begin(), handed.end());
  back.name = rest.graph->name;
  back.opaque.clear();
  *rest.graph = std::move(back);
  rest.functions = functions_for(*rest.graph, model, catalog);

  Graph front = part_of(whole, sides.engine, sides.crossing);
  front.outputs = crossing_outputs(workspace, sides.crossing);
  for (const Port& port : whole.outputs) port.value->is_output = false;
  whole = std::move(front);
  model.functions = functions_for(whole, model, catalog);
  relink(whole);
}

}  // namespace

Partition partition(Workspace& workspace) {
  Model& model = workspace.model;
  const int64_t whole_bytes = weight_bytes(model);
  Partition result{.rest = empty_rest(model)};
  const bool fits = std::ranges::all_of(
      model.graph->nodes, [&](const Node* node) { return runs_on_target(workspace, *node); });
  if (!fits || !legalize::unreturnable_inputs(workspace).empty() ||
      !legalize::lost_outputs(workspace).empty()) {
    const Catalog catalog(model, sequences::is_sequence_op);
    Sides sides = choose_sides(workspace, catalog);
    result.outcome =
        sides.crossing.empty() ? Partition::Outcome::kNothing : Partition::Outcome::kCut;
    if (!sides.crossing.empty()) cut(workspace, catalog, std::move(sides), result.rest);
  }
  if (result.outcome != Partition::Outcome::kCut) hand_outputs_on(workspace, *result.rest.graph);
  result.summary = summarize(model, result.rest, whole_bytes);
  return result;
}

}  // namespace cleave::partition
