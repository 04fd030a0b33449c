// After no trips, OpenVINO leaves the last run's values in a scan output. So a loop with scan
// outputs counts its trips, and they are trimmed to that. It also forgets the initial value of a
// state that the body does not read, so the body is made to read it. And it takes a negative trip
// count for no limit, so that is raised to 0.
#include <algorithm>

#include "emit/loop_builder.h"
#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

/// Whether the node is a Slice of the first axis, up to a state of the Loop that starts as 0.
bool is_empty_without_trips(Inference& facts, const Node& loop, const Node& reader) {
  if (!reader.is("Slice") || reader.inputs.size() != 3) return false;
  const auto end = std::ranges::find(loop.outputs, reader.input(2));
  return end != loop.outputs.end() &&
         facts.integer(loop.input(static_cast<size_t>(end - loop.outputs.begin()) + 2)) == 0;
}

bool needs_trimming(Workspace& workspace, const Node& loop, size_t index) {
  const Value* output = loop.outputs[index];
  if (!output || !may_be_empty_scan(workspace.facts, loop, index)) return false;
  return output->is_output || !std::ranges::all_of(output->readers, [&](const Node* reader) {
           return is_empty_without_trips(workspace.facts, loop, *reader);
         });
}

bool forgets_state(Workspace& workspace, const Node& loop, size_t index) {
  Inference& facts = workspace.facts;
  const Graph* body = loop.subgraph("body");
  if (!body || !loop.outputs[index] || index + 2 >= body->inputs.size() ||
      index + 1 >= body->outputs.size()) {
    return false;
  }
  const std::optional<Dim> trips = facts[loop.input(0)].scalar();
  const bool starts = (!loop.input(0) || (trips && facts.dims().is_positive(*trips))) &&
                      (!loop.input(1) || facts.integer(loop.input(1)) == 1);
  const Value* state = body->inputs[index + 2].value;
  const auto measures = [](const Node* reader) {
    return reader->is("Shape") || reader->is("Size");
  };
  return !starts && !state->is_output && std::ranges::all_of(state->readers, measures);
}

/// Whether the node is the maximum of something and 0, as `max` writes it for any opset.
bool raises_to_zero(Inference& facts, const Node& node) {
  if (facts.integer(node.input(1)) != 0) return false;
  const Node* test = node.is("Where") && node.input(0) ? node.input(0)->producer : nullptr;
  return node.is("Max") || (test && test->is("Less") && test->input(0) == node.input(2) &&
                            facts.integer(test->input(1)) == 0);
}

bool may_have_negative_count(Inference& facts, const Node& loop) {
  const Value* count = loop.input(0);
  if (!count || (count->producer && raises_to_zero(facts, *count->producer))) return false;
  const std::optional<Dim> trips = facts[count].scalar();
  return !trips || !facts.dims().is_nonnegative(*trips);
}

bool is_wrong_without_trips(Workspace& workspace, const Node& loop) {
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (needs_trimming(workspace, loop, i) || forgets_state(workspace, loop, i)) return true;
  }
  return may_have_negative_count(workspace.facts, loop);
}

Edited raise_count(Builder& b, Node& loop) {
  if (!may_have_negative_count(b.facts(), loop) || b.opset() < since::kWhere) return std::nullopt;
  loop.inputs[0] = max(b, loop.input(0), scalar_constant(b, 0));
  b.put_back(loop);
  return loop.outputs;
}

/// The new value, picked from a tensor that holds the old one too. Null if the opset cannot.
Value* picked_beside(Builder& body, Value* next, Value* state) {
  const bool is_steady =
      body.facts(state).shape && body.facts(state).shape == body.facts(next).shape;
  if (!is_steady && body.opset() < since::kSliceBoundsAsInputs) return nullptr;
  Value* both = is_steady ? stack(body, {next, state}, 0)
                          : concat(body, {flatten(body, next), flatten(body, state)});
  state->readers.push_back(both->producer);
  if (is_steady) return body.unshared_op("Gather", {both, scalar_constant(body, 0)});
  Value* front = slice(body, both, 0, 0, as_index(body, body.op("Size", {next})));
  return reshape(body, front, shape_of(body, next));
}

Edited read_states(Builder& b, Node& loop) {
  Graph& graph = *loop.subgraphs().front();
  Builder body(b, Builder::Nesting::kLoop, &graph);
  bool is_edited = false;
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (!forgets_state(b.workspace(), loop, i)) continue;
    Value* state = graph.inputs[i + 2].value;
    Port& result = graph.outputs[i + 1];
    Value* picked = picked_beside(body, result.value, state);
    if (!picked) continue;
    result.value->is_output = false;
    result.value = body.add_output(picked);
    is_edited = true;
  }
  if (!is_edited) return std::nullopt;
  b.put_back(loop);
  return loop.outputs;
}

Edited trim(Builder& b, Node& loop) {
  const Graph* graph = loop.subgraph("body");
  const bool is_well_formed = graph && loop.inputs.size() >= 2 &&
                              graph->inputs.size() == loop.inputs.size() &&
                              graph->outputs.size() == loop.outputs.size() + 1;
  if (!is_well_formed || b.opset() < since::kSliceBoundsAsInputs) return std::nullopt;
  std::vector<Value*> results = loop.outputs;
  std::vector<size_t> trimmed;
  for (size_t i = 0; i < results.size(); ++i) {
    if (needs_trimming(b.workspace(), loop, i))
      results[trimmed.emplace_back(i)] = renew_output(b, loop, i);
  }
  if (trimmed.empty()) return std::nullopt;
  const auto carried = std::ssize(loop.inputs) - 2;
  Builder body(b, Builder::Nesting::kLoop, loop.subgraphs().front());
  Value* before = body.new_value("carried");
  body.describe(before, {ElementType::kInt64, Shape{1}, {}, 0, body.depth()});
  body.graph().inputs.push_back({before, nullptr});
  std::vector<Port>& ports = body.graph().outputs;
  ports.insert(ports.begin() + 1 + carried, {body.add_output(add(body, before, 1)), nullptr});

  Value* trips = b.new_value("trips");
  trips->producer = &loop;
  b.describe(trips, {ElementType::kInt64, Shape{1}, {}, 0, b.depth()});
  loop.inputs.push_back(list_constant(b, {0}));
  loop.outputs.insert(loop.outputs.begin() + carried, trips);
  b.put_back(loop);
  for (const size_t i : trimmed) {
    results[i] = b.unshared_op("Slice", {results[i], list_constant(b, {0}), trips});
  }
  return results;
}

}  // namespace

std::optional<Limit> zero_trips_limit(const Target& target) {
  if (target.zero_trips) return std::nullopt;
  return Limit{"Loop",
               is_wrong_without_trips,
               {read_states, trim, raise_count},
               {"target.form", "this Loop", "it gives wrong results if it makes no trips",
                "export the model at opset 11 or newer"}};
}

}  // namespace cleave::legalize
