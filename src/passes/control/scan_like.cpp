#include "passes/control/scan_like.h"

#include <algorithm>
#include <unordered_set>

#include "emit/loop_builder.h"
#include "emit/ops.h"

namespace cleave::control {
namespace {

using namespace emit;

/// Whether the shape is known, and no loop changes it.
bool is_steady(Inference& facts, const Value* value) {
  return facts[value].shape && facts.dims().level(*facts[value].shape) == 0;
}

/// tract must know the rows of a Scan as a formula of the inputs' dimensions.
bool has_countable_trips(Workspace& workspace, const Node& loop) {
  const std::optional<Dim> trips = workspace.facts[loop.input(0)].scalar();
  if (!trips || trips->constant()) return trips && trips->offset > 0;
  const Dims& dims = workspace.facts.dims();
  return dims.level(*trips) == 0 && !dims.deciding_names(*trips).empty() &&
         (dims.is_nonnegative(*trips) || workspace.opset >= since::kIntegerMinMax);
}

bool makes_every_trip(Inference& facts, const Node& loop, const Graph& body) {
  return (!loop.input(1) || facts.integer(loop.input(1)) == 1) &&
         facts.integer(body.outputs[0].value) == 1;
}

/// tract has a type of its own for an int64 from a shape or a Cast, which a Scan cannot hand on.
bool hands_on_extents(Inference& facts, const Node& loop, const Graph& body) {
  std::vector<const Value*> pending(loop.inputs.begin() + 2, loop.inputs.end());
  for (const Port& output : body.outputs) pending.push_back(output.value);
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* maker = facts[value].type == ElementType::kInt64 ? value->producer : nullptr;
    if (!maker || !maker->subgraphs().empty() || !seen.insert(maker).second) continue;
    if (maker->is("Shape") || maker->is("Size") || maker->is("Cast")) return true;
    pending.insert(pending.end(), maker->inputs.begin(), maker->inputs.end());
  }
  return false;
}

/// tract drops a Scan's unread rows, and with them the number of trips.
bool uses_counter(const Graph& body) {
  std::unordered_set<const Value*> derived{body.inputs[0].value};
  const auto is_derived = [&](const Value* value) { return derived.contains(value); };
  for (const Node* node : body.nodes) {
    bool reads = std::ranges::any_of(node->inputs, is_derived) && !node->is("Shape");
    for (const Graph* graph : node->subgraphs()) {
      for_each_node(*graph, [&](const Node& inner) {
        reads |= std::ranges::any_of(inner.inputs, is_derived);
      });
    }
    if (reads) derived.insert(node->outputs.begin(), node->outputs.end());
    derived.erase(nullptr);
  }
  return std::ranges::any_of(body.outputs, is_derived, &Port::value);
}

/// After no trips, onnxruntime takes a scan output's shape from what the body declares.
bool has_plain_outputs(Inference& facts, const Node& loop, const Graph& body) {
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    const Port& row = body.outputs[i + 1];
    const Facts& known = facts[row.value];
    if (!loop.outputs[i] || may_be_strings(known.type) || !is_steady(facts, row.value))
      return false;
    if (i + 2 < loop.inputs.size() && facts[body.inputs[i + 2].value].shape != known.shape) {
      return false;
    }
    if (!may_be_empty_scan(facts, loop, i) || loop.outputs[i]->is_droppable) continue;
    const std::optional<Shape>& stacked = facts[loop.outputs[i]].shape;
    if (!stacked || !std::ranges::equal(std::span(*stacked).subspan(1), *known.shape)) return false;
  }
  return true;
}

}  // namespace

bool scans_in_place_of_loops(const Workspace& workspace) {
  return workspace.target.scans_for_loops && workspace.opset >= since::kRange;
}

bool is_scan_like(Workspace& workspace, const Node& loop) {
  Inference& facts = workspace.facts;
  const Graph* body = loop.subgraph("body");
  if (!scans_in_place_of_loops(workspace) || !body || workspace.obstacles.contains(&loop) ||
      body->inputs.size() < 2 || body->outputs.size() != loop.outputs.size() + 1 ||
      loop.inputs.size() != body->inputs.size() || facts[body->inputs[0].value].rank() != 0 ||
      !has_countable_trips(workspace, loop) || !makes_every_trip(facts, loop, *body) ||
      !uses_counter(*body) || !has_plain_outputs(facts, loop, *body) ||
      hands_on_extents(facts, loop, *body)) {
    return false;
  }
  bool fits = true;
  for_each_node(*body, [&](const Node& node) {
    // An inner Loop without an obstacle has passed this test itself.
    fits = fits &&
           (node.is("Loop") ? !workspace.obstacles.contains(&node) : workspace.is_legal(node)) &&
           std::ranges::all_of(node.outputs, [&](const Value* output) {
             return !output || is_steady(facts, output);
           });
  });
  return fits;
}

}  // namespace cleave::control
