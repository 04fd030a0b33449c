// Reshape, Transpose and Reshape again, as models cut an image into windows, pass through a rank
// that few NPUs have. Axes that move together can be joined, and any order can be reached by
// several Transposes of rank 4.
#include <algorithm>
#include <numeric>

#include "emit/ops.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

using Axes = std::vector<int64_t>;

constexpr size_t kRankOfOneMove = 4;

bool only_reshapes(const Node* node) {
  return node && (node->is("Reshape") || node->is("Flatten") || node->is("Squeeze") ||
                  node->is("Unsqueeze") || node->is("Identity"));
}

bool is_too_high(Workspace& workspace, const Value* value) {
  return workspace.facts[value].rank() > workspace.target.max_rank;
}

/// The value before those nodes that only reshape it to a rank that is too high.
Value* before_reshapes(Workspace& workspace, Value* value) {
  while (is_too_high(workspace, value) && only_reshapes(value->producer)) {
    value = value->producer->input(0);
  }
  return value;
}

bool ends_high_transpose(Workspace& workspace, const Node& node) {
  if (!only_reshapes(&node) || node.outputs.size() != 1 || !is_too_high(workspace, node.input(0)) ||
      is_too_high(workspace, node.outputs[0]) || !positive_extents(workspace, node.outputs[0])) {
    return false;
  }
  const Node* transpose = before_reshapes(workspace, node.input(0))->producer;
  if (!transpose || !transpose->is("Transpose")) return false;
  const std::optional<Axes> extents = positive_extents(workspace, transpose->input(0));
  const Attribute* order = transpose->find("perm");
  if (!extents || !order) return false;
  Axes axes(extents->size());
  std::iota(axes.begin(), axes.end(), 0);
  return std::ranges::is_permutation(order->integers, axes) &&
         !is_too_high(workspace, before_reshapes(workspace, transpose->input(0)));
}

/// Leaves out the axes of extent 1, and joins those that stay neighbours.
void simplify(Axes& extents, Axes& order) {
  const auto remove = [&](int64_t axis) {
    extents.erase(extents.begin() + axis);
    std::erase(order, axis);
    for (int64_t& other : order) other -= other > axis ? 1 : 0;
  };
  for (size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis] == 1) remove(static_cast<int64_t>(axis));
  }
  for (size_t i = order.size(); i-- > 1;) {
    if (order[i] != order[i - 1] + 1) continue;
    extents[static_cast<size_t>(order[i - 1])] *= extents[static_cast<size_t>(order[i])];
    remove(order[i]);
  }
}

Value* transposed(Builder& b, Value* tensor, Axes extents, Axes order) {
  simplify(extents, order);
  if (order.size() < 2) return tensor;
  if (order.size() <= b.target().max_rank) {
    return b.op("Transpose", {reshape(b, tensor, list_constant(b, extents))}, {{"perm", order}});
  }
  // The first axis that is out of place moves there, over those before it.
  const int64_t place = order[0] == 0 ? 1 : 0;
  const int64_t axis = order[static_cast<size_t>(place)];
  const auto size = [&](int64_t first, int64_t end) {
    return std::reduce(extents.begin() + first, extents.begin() + end, int64_t{1},
                       std::multiplies());
  };
  const Axes blocks{size(0, place), size(place, axis), size(axis, axis + 1),
                    size(axis + 1, std::ssize(extents))};
  tensor = transposed(b, tensor, blocks, {0, 2, 1, 3});
  std::rotate(extents.begin() + place, extents.begin() + axis, extents.begin() + axis + 1);
  for (int64_t& other : order) {
    other = other == axis ? place : other + (place <= other && other < axis ? 1 : 0);
  }
  return transposed(b, tensor, std::move(extents), std::move(order));
}

Edited through_lower_ranks(Builder& b, Node& node) {
  Workspace& workspace = b.workspace();
  const Node& transpose = *before_reshapes(workspace, node.input(0))->producer;
  Value* moved = transposed(b, before_reshapes(workspace, transpose.input(0)),
                            *positive_extents(workspace, transpose.input(0)),
                            transpose.find("perm")->integers);
  return {{reshape(b, moved, list_constant(b, *positive_extents(workspace, node.outputs[0])))}};
}

}  // namespace

std::optional<Limit> transpose_limit(const Target& target) {
  if (target.max_rank == Target::kNoLimit || target.max_rank < kRankOfOneMove) return std::nullopt;
  Limit limit = *rank_limit(target);
  limit.is_broken_by = ends_high_transpose;
  limit.rewrites = {through_lower_ranks};
  return limit;
}

}  // namespace cleave::legalize
