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

bool makes_every_trip(Inference& facts, const Node& loop, const Graph& body) {
  const std::optional<Dim> trips = facts[loop.input(0)].scalar();
  return trips && facts.dims().level(*trips) == 0 && trips->constant().value_or(1) > 0 &&
         (!loop.input(1) || facts.integer(loop.input(1)) == 1) &&
         facts.integer(body.outputs[0].value) == 1;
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
  constexpr int64_t kRangeSince = 11;
  return workspace.target.scans_for_loops && workspace.opset >= kRangeSince;
}

bool is_scan_like(Workspace& workspace, const Node& loop) {
  Inference& facts = workspace.facts;
  const Graph* body = loop.subgraph("body");
  if (!scans_in_place_of_loops(workspace) || !body || workspace.obstacles.contains(&loop) ||
      body->inputs.size() < 2 || body->outputs.size() != loop.outputs.size() + 1 ||
      facts[body->inputs[0].value].rank() != 0 || !makes_every_trip(facts, loop, *body) ||
      !uses_counter(*body) || !has_plain_outputs(facts, loop, *body)) {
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
