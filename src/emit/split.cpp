#include "emit/split.h"

#include "base/checked.h"
#include "emit/ops.h"

namespace cleave::emit {

std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis,
                               const std::vector<int64_t>& sizes) {
  if (sizes.size() <= 1) return std::vector<Value*>(sizes.size(), tensor);
  if (b.opset() >= since::kSplitSizesAsInput) {
    return split_into(b, tensor, axis, list_constant(b, sizes), sizes.size());
  }
  return b.op_with_outputs("Split", {tensor}, {{"axis", axis}, {"split", sizes}}, sizes.size());
}

std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis, Value* sizes,
                               size_t count) {
  if (count <= 1) return std::vector<Value*>(count, tensor);
  if (b.opset() < since::kSplitSizesAsInput) return slice_into(b, tensor, axis, sizes, count);
  return b.op_with_outputs("Split", {tensor, sizes}, {{"axis", axis}}, count);
}

std::vector<Value*> slice_into(Builder& b, Value* tensor, int64_t axis, Value* sizes,
                               size_t count) {
  std::vector<Value*> pieces;
  Value* start = list_constant(b, {0});
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
    Value* end = add(b, start, gather(b, sizes, i));
    pieces.push_back(slice(b, tensor, axis, start, end));
    start = end;
  }
  return pieces;
}

Result<std::optional<std::vector<int64_t>>> known_sizes(const Split& op, const Facts& input) {
  std::optional<int64_t> extent = op.split ? checked_sum(*op.split->values) : std::nullopt;
  if (input.shape) {
    const Result<size_t> axis = resolve_axis(op.axis, input.shape->size());
    if (!axis) return axis.error();
    if ((*input.shape)[*axis].constant()) extent = (*input.shape)[*axis].offset;
  }
  if (!extent) return std::optional<std::vector<int64_t>>();
  const Result<Pieces> pieces = resolve_pieces(op, *extent);
  if (!pieces) return pieces.error();
  return std::optional(pieces->sizes());
}

/// Pieces of ceil(extent / count), and what is left for the last. Equal parts are a case of that.
Value* implied_sizes(Builder& b, Value* tensor, const Split& op) {
  const int64_t count = *op.output_count;
  Value* extent = extent_of(b, tensor, op.axis);
  if (!op.num_outputs) return expand(b, div(b, extent, count), list_constant(b, {count}));
  Value* size = div(b, add(b, extent, count - 1), count);
  return concat(
      b, {expand(b, size, list_constant(b, {count - 1})), sub(b, extent, mul(b, size, count - 1))});
}

void require_valid(const Node& node, const Status& status) {
  if (status) return;
  // Runtimes look at the sizes in an input only when the node runs.
  if (node.input(1)) throw CertainFailure(status.error());
  throw Refusal(status.error());
}

}  // namespace cleave::emit
