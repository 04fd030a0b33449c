// The walk removes what loops it can, and says why one had to stay. For a target that has Scan, it
// also leaves those that become a Scan over their counter here.
#include <utility>

#include "emit/if_builder.h"
#include "emit/ops.h"
#include "passes/control/nesting.h"
#include "passes/control/scan_like.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

bool collects(Workspace&, const Node& loop) { return loop.outputs.size() + 2 > loop.inputs.size(); }

/// From (counter, condition, carried...) => (condition, results...) to (carried..., counter) =>
/// (results...).
void make_scan_body(Builder& b, Graph& body) {
  const Port counter = body.inputs[0];
  Builder inside(b, Builder::Nesting::kLoop, &body);
  make_condition_constant(inside);
  body.inputs.erase(body.inputs.begin(), body.inputs.begin() + 2);
  body.inputs.push_back(counter);
  body.outputs.erase(body.outputs.begin());
  // onnxruntime's Scan leaves such a result unwritten, and tract's stops the program.
  copy_passed_on(inside);
}

std::vector<Value*> scan_over(Builder& b, const Node& loop, Value* counters) {
  Node scan =
      b.new_node("Scan", {loop.inputs.begin() + 2, loop.inputs.end()}, {{"num_scan_inputs", 1}});
  scan.inputs.push_back(counters);
  scan.attributes.push_back(loop.find("body"));
  for (const Value* output : loop.outputs) {
    b.describe(scan.outputs.emplace_back(b.new_value("Scan")), b.facts(output));
  }
  Graph& body = *loop.subgraphs().front();
  make_scan_body(b, body);
  const Node& added = b.append(std::move(scan));
  body.owner = &added;
  return added.outputs;
}

/// The shape of each scan output's rows, with a 1 before it. Nothing if one cannot be read here.
std::optional<std::vector<Value*>> row_shapes(Builder& b, const Node& loop) {
  for (const std::vector<Value*>* values : {&loop.inputs, &loop.captures}) {
    for (Value* value : *values) {
      if (value) b.describe(value, b.facts(value));
    }
  }
  const std::vector<Port>& results = loop.subgraph("body")->outputs;
  std::vector<Value*> shapes;
  for (size_t i = loop.inputs.size() - 1; i < results.size(); ++i) {
    std::vector<Value*> extents{list_constant(b, {1})};
    for (const Shape row = *b.facts(results[i].value).shape; const Dim dim : row) {
      if (!extents.emplace_back(value_of(b, dim))) return std::nullopt;
    }
    shapes.push_back(concat(b, std::move(extents)));
  }
  return shapes;
}

/// No rows. They are made from the counters, so that their number has the same symbol as in a Scan.
Value* no_rows(Builder& b, Value* counters, const Facts& stacked, Value* row_shape) {
  Value* zero = b.constant(stacked.type, std::vector<int64_t>(stacked.rank().value_or(1), 1));
  // In a branch, tract cannot Expand to a number of rows that is a formula.
  Value* row = expand(b, zero, row_shape);
  if (Value* constant = b.fold(row)) row = constant;
  Value* rows = b.unshared_op("Gather", {row, counters});
  b.describe(rows, stacked);
  return rows;
}

/// Neither onnxruntime nor tract gets a Scan of no rows right, so an If goes around it.
Edited guarded_scan(Builder& b, const Node& loop, Value* counters) {
  const std::optional<std::vector<Value*>> shapes = row_shapes(b, loop);
  if (!shapes || !control::can_be_nested_deeper(loop, 1)) return std::nullopt;
  Node head = b.new_node("If", {less(b, scalar_constant(b, 0), as_scalar(b, loop.input(0)))});
  IfBuilder branches(b);
  const std::vector<Value*> scanned = scan_over(branches.enter(0), loop, counters);
  const size_t carried = loop.inputs.size() - 2;
  std::vector<Value*> results;
  for (size_t i = 0; i < scanned.size(); ++i) {
    const Facts& facts = b.facts(loop.outputs[i]);
    Value* idle = i < carried ? loop.inputs[i + 2]
                              : no_rows(branches.enter(1), counters, facts, (*shapes)[i - carried]);
    results.push_back(branches.choose(scanned[i], idle));
  }
  for (const size_t side : {0U, 1U}) {
    Graph& branch = branches.enter(side).graph();
    branch.name = branch.role = side == 0 ? "then_branch" : "else_branch";
    head.attributes.push_back(&b.workspace().model.attributes.emplace_back(
        Attribute{.name = branch.role, .kind = Attribute::Kind::kGraph, .graphs = {&branch}}));
  }
  branches.finish(std::move(head));
  return results;
}

Edited as_scan(Builder& b, Node& loop) {
  if (!control::is_scan_like(b.workspace(), loop)) return std::nullopt;
  const Dim trips = *b.facts(loop.input(0)).scalar();
  // tract gives a Range that ends below its start the length of the difference.
  Value* counters =
      range(b, b.dims().is_nonnegative(trips) ? loop.input(0) : max(b, loop.input(0), 0));
  if (Value* constant = b.fold(counters)) counters = constant;
  if (b.dims().is_positive(trips)) return scan_over(b, loop, counters);
  return guarded_scan(b, loop, counters);
}

}  // namespace

std::optional<Limit> loop_limit(const Target& target) {
  if (target.loops && target.scan_outputs) return std::nullopt;
  Limit limit{"Loop",
              target.loops ? collects : nullptr,
              {},
              {"target.loop", "this Loop", "it was not unrolled", "export the model without it"}};
  if (target.scans_for_loops) limit.rewrites = {as_scan};
  return limit;
}

}  // namespace cleave::legalize
