// A Split that the target cannot run becomes a tree of Splits that it can, or Slices.
#include <algorithm>
#include <numeric>

#include "emit/ops.h"
#include "emit/split.h"
#include "facts/split_node.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

using Sizes = std::vector<int64_t>;

std::optional<Sizes> sizes_of(Workspace& workspace, const Node& node) {
  const SplitNode view(node, workspace.opset, workspace.facts);
  if (!view.is_resolvable()) return std::nullopt;
  const auto sizes = known_sizes(view.as_split(), workspace.facts[node.input(0)]);
  return sizes ? *sizes : std::nullopt;
}

bool is_unfit(Workspace& workspace, const Node& node) {
  const Target& target = workspace.target;
  const size_t count = node.outputs.size();
  if (count > target.max_split_outputs || (count == 1 && !target.one_output_split) ||
      (node.find("num_outputs") && !target.num_outputs)) {
    return true;
  }
  const std::optional<Sizes> sizes = sizes_of(workspace, node);
  if (!sizes) return node.input(1) && !target.runtime_sizes;
  return !target.empty_pieces && std::ranges::count(*sizes, 0) > 0;
}

/// Splits into as many groups as one node may give, then splits each group.
std::vector<Value*> split_tree(Builder& b, Value* tensor, int64_t axis,
                               std::span<const int64_t> sizes) {
  if (sizes.size() <= 1) return std::vector<Value*>(sizes.size(), tensor);
  const size_t fan = b.target().max_split_outputs;
  size_t group_size = 1;
  while ((sizes.size() - 1) / group_size >= fan) group_size *= fan;
  std::vector<std::span<const int64_t>> groups;
  Sizes totals;
  for (size_t first = 0; first < sizes.size(); first += group_size) {
    groups.push_back(sizes.subspan(first, std::min(group_size, sizes.size() - first)));
    totals.push_back(std::reduce(groups.back().begin(), groups.back().end()));
  }
  const std::vector<Value*> parts = split_into(b, tensor, axis, totals);
  std::vector<Value*> pieces;
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::vector<Value*> inner = split_tree(b, parts[i], axis, groups[i]);
    pieces.insert(pieces.end(), inner.begin(), inner.end());
  }
  return pieces;
}

/// Old opsets admit a negative axis for few operators.
int64_t axis_of(Builder& b, const Node& node) {
  const int64_t axis = node.integer("axis").value_or(0);
  const auto rank = static_cast<int64_t>(b.facts(node.input(0)).rank().value_or(0));
  return axis < 0 ? axis + rank : axis;
}

Edited by_known_sizes(Builder& b, Node& node) {
  const std::optional<Sizes> sizes = sizes_of(b.workspace(), node);
  if (!sizes) return std::nullopt;
  Value* tensor = node.input(0);
  const int64_t axis = axis_of(b, node);
  if (b.target().empty_pieces || sizes->size() == 1) return split_tree(b, tensor, axis, *sizes);
  Sizes filled = *sizes;
  std::erase(filled, 0);
  const std::vector<Value*> others = split_tree(b, tensor, axis, filled);
  auto next = others.begin();
  std::vector<Value*> pieces;
  for (const int64_t size : *sizes)
    pieces.push_back(size == 0 ? slice(b, tensor, axis, 0, 0) : *next++);
  return pieces;
}

Edited by_run_time_sizes(Builder& b, Node& node) {
  const size_t count = node.outputs.size();
  if (count == 1) return {{node.input(0)}};
  if (b.opset() < since::kSliceBoundsAsInputs || node.find("split")) return std::nullopt;
  const SplitNode view(node, b.opset(), b.facts());
  Split op = view.as_split();
  op.axis = axis_of(b, node);
  Value* sizes = op.split ? node.input(1) : implied_sizes(b, node.input(0), op);
  return b.target().runtime_sizes && count <= b.target().max_split_outputs
             ? split_into(b, node.input(0), op.axis, sizes, count)
             : slice_into(b, node.input(0), op.axis, sizes, count);
}

}  // namespace

std::optional<Limit> split_limit(const Target&) {
  return Limit{"Split",
               is_unfit,
               {by_known_sizes, by_run_time_sizes},
               {"target.split", "this Split",
                "its sizes are only known at run time, which Slice cannot take before opset 10",
                "fix the extent of its axis with --dim, or export at a newer opset"}};
}

}  // namespace cleave::legalize
