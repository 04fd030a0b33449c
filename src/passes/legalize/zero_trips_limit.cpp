// After no trips, OpenVINO leaves the last run's values in a scan output. So a loop with scan
// outputs of our making counts its trips, and they are trimmed to that. It also
// forgets the initial value of a state that the body does not read, so the body is made to read it.
#include <algorithm>

#include "emit/loop_builder.h"
#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool needs_trimming(Workspace& workspace, const Node& loop, size_t index) {
  const Value* output = loop.outputs[index];
  return output && output->is_droppable && may_be_empty_scan(workspace.facts, loop, index);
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

bool is_wrong_without_trips(Workspace& workspace, const Node& loop) {
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (needs_trimming(workspace, loop, i) || forgets_state(workspace, loop, i)) return true;
  }
  return false;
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
  std::vector<Value*> results = loop.outputs;
  std::vector<size_t> trimmed;
  for (size_t i = 0; i < results.size(); ++i) {
    if (needs_trimming(b.workspace(), loop, i))
      results[trimmed.emplace_back(i)] = renew_output(b, loop, i);
  }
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
               {read_states, trim},
               {"target.form", "this Loop", "it gives wrong results if it makes no trips",
                "export the model at opset 11 or newer"}};
}

}  // namespace cleave::legalize
