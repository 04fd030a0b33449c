// After no trips, OpenVINO leaves the last run's values in a scan output. So a loop with scan
// outputs of our making counts its trips, and they are trimmed to that.
#include "emit/loop_builder.h"
#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool needs_trimming(Workspace& workspace, const Node& loop, size_t index) {
  const Value* output = loop.outputs[index];
  return output && output->is_droppable && may_be_empty_scan(workspace.facts, loop, index);
}

bool has_untrimmed_output(Workspace& workspace, const Node& loop) {
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (needs_trimming(workspace, loop, i)) return true;
  }
  return false;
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
  return Limit{"Loop", has_untrimmed_output, {trim}, {}};
}

}  // namespace cleave::legalize
