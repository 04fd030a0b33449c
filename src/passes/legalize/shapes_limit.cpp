// The shapes that a target cannot have, and that no rewrite avoids.
#include <fmt/format.h>

#include <algorithm>

#include "passes/legalize/dependence.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

size_t highest_rank(Workspace& workspace, const Node& node) {
  size_t highest = 0;
  for (const std::vector<Value*>* values : {&node.inputs, &node.outputs}) {
    for (const Value* value : *values) {
      highest = std::max(highest, workspace.facts[value].rank().value_or(0));
    }
  }
  return highest;
}

bool splits_dynamic_axis(Workspace& workspace, const Node& node) {
  const Shape shape = workspace.facts[node.input(0)].shape.value_or(Shape{});
  const int64_t axis = node.integer("axis").value_or(0);
  const auto place = static_cast<size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
  return place >= shape.size() || !shape[place].constant();
}

bool is_shaped_by_data(Workspace& workspace, const Node& node) {
  const auto is_fixed = [&](const Value* output) {
    const std::optional<Shape>& shape = workspace.facts[output].shape;
    return !output || (shape && std::ranges::all_of(*shape, [](Dim dim) { return dim.sum == 0; }));
  };
  const auto is_data = [&](size_t input) {
    return dependence_of(workspace, node.input(input)) == Dependence::kData;
  };
  return std::ranges::any_of(shaping_inputs(node, workspace.opset), is_data) &&
         !std::ranges::all_of(node.outputs, is_fixed);
}

/// Shapes that are not known are given the benefit of the doubt.
bool differ(Workspace& workspace, const Value* a, const Value* b, bool in_rank) {
  const Facts &first = workspace.facts[a], &second = workspace.facts[b];
  return first.shape && second.shape &&
         (in_rank ? first.rank() != second.rank() : first.shape != second.shape);
}

bool has_unlike_branches(Workspace& workspace, const Node& node) {
  const std::vector<Graph*> branches = node.subgraphs();
  if (branches.size() != 2) return false;
  return !std::ranges::equal(
      branches[0]->outputs, branches[1]->outputs, [&](const Port& a, const Port& b) {
        return !differ(workspace, a.value, b.value, workspace.target.branch_shapes);
      });
}

bool changes_carried_shape(Workspace& workspace, const Node& loop) {
  const Graph* body = loop.subgraph("body");
  for (size_t i = 2; body && i < loop.inputs.size() && i <= body->outputs.size(); ++i) {
    if (differ(workspace, loop.inputs[i], body->outputs[i - 1].value, false)) return true;
  }
  return false;
}

}  // namespace

std::optional<Limit> rank_limit(const Target& target) {
  if (target.max_rank == Target::kNoLimit) return std::nullopt;
  return Limit{"",
               [](Workspace& workspace, const Node& node) {
                 return highest_rank(workspace, node) > workspace.target.max_rank;
               },
               {},
               {"target.rank", "", fmt::format("its highest rank is {}", target.max_rank),
                "export the model with some of these axes joined"},
               [](Workspace& workspace, const Node& node) {
                 return fmt::format("a tensor of rank {}", highest_rank(workspace, node));
               }};
}

std::optional<Limit> dynamic_split_limit(const Target& target) {
  if (target.dynamic_split) return std::nullopt;
  return Limit{"Split",
               splits_dynamic_axis,
               {},
               {"target.split", "this Split", "the extent of its axis is only known at run time",
                "fix that extent with --dim"}};
}

std::optional<Limit> data_shapes_limit(const Target& target) {
  if (target.data_shapes) return std::nullopt;
  return Limit{"",
               is_shaped_by_data,
               {},
               {"target.data-shape", "", "the data decides the shape of its result",
                "export the model with a result of fixed size"},
               [](Workspace&, const Node& node) { return "this " + node.qualified_op(); }};
}

std::optional<Limit> branch_shapes_limit(const Target& target) {
  if (target.branch_shapes && target.branch_ranks) return std::nullopt;
  return Limit{
      "If",
      has_unlike_branches,
      {},
      {"target.branch-shapes", "this If",
       target.branch_shapes ? "its branches give different ranks"
                            : "its branches give different shapes",
       "pin the dimensions that decide it with --dim, or export one model for each branch"}};
}

std::optional<Limit> carried_shapes_limit(const Target& target) {
  if (target.carried_shapes) return std::nullopt;
  return Limit{"Loop",
               changes_carried_shape,
               {},
               {"target.carried-shape", "this Loop",
                "the shape of a value that it carries may change from trip to trip",
                "export the model with a buffer of fixed size"}};
}

}  // namespace cleave::legalize
