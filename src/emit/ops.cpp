#include "emit/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace cleave::emit {
namespace {

using enum ElementType;

/// Leaves out x + 0 and x * 1, where broadcasting would not change the shape either.
Value* arithmetic(Builder& b, std::string_view op, Operand x, Operand y, int64_t neutral) {
  Value* left = x.in(b);
  Value* right = y.in(b);
  const auto vanishes = [&](const Value* operand, const Value* other) {
    return b.facts().integer(operand) == neutral && b.facts(other).rank() >= 1;
  };
  if (vanishes(right, left)) return left;
  if ((op == "Add" || op == "Mul") && vanishes(left, right)) return right;
  return b.op(op, {left, right});
}

Value* with_axis(Builder& b, std::string_view op, Value* tensor, int64_t axis) {
  if (b.opset() >= since::kSqueezeAxesAsInput) return b.op(op, {tensor, list_constant(b, {axis})});
  return b.op(op, {tensor}, {{"axes", std::vector{axis}}});
}

/// The input of the node that made the value, if that is a Squeeze or Unsqueeze from this rank.
Value* before_rank_change(Builder& b, const Value* value, size_t rank) {
  const Node* producer = value->producer;
  if (!producer || !(producer->is("Squeeze") || producer->is("Unsqueeze"))) return nullptr;
  return b.facts(producer->input(0)).rank() == rank ? producer->input(0) : nullptr;
}

Value* value_of_symbol(Builder& b, uint32_t index, int& budget);

Value* value_of(Builder& b, Dim dim, int& budget) {
  if (dim.constant()) return list_constant(b, {dim.offset});
  if (const Builder::Origin* found = b.origin_of(dim)) {
    const Builder::Origin origin = *found;
    Builder& home = b.outermost({origin.value});
    Value* near = !origin.is_content               ? extent_of(home, origin.value, origin.index)
                  : b.facts(origin.value).scalar() ? as_index(home, origin.value)
                                                   : gather(home, origin.value, origin.index);
    const Dim difference = b.dims().sub(dim.offset, origin.offset);
    return difference.constant() ? add(home, near, difference.offset) : nullptr;
  }
  Value* total = list_constant(b, {dim.offset});
  for (const Dims::Summand& summand : b.dims().summands(dim)) {
    Value* term = --budget > 0 ? value_of_symbol(b, summand.symbol, budget) : nullptr;
    if (!term) return nullptr;
    Builder& home = b.outermost({total, term});
    total = add(home, total, mul(home, term, summand.factor));
  }
  return total;
}

Value* value_of_symbol(Builder& b, uint32_t index, int& budget) {
  using Op = Dims::Symbol::Op;
  const Dim dim = b.dims().of_symbol(index);
  if (b.origin_of(dim)) return value_of(b, dim, budget);
  const Dims::Symbol symbol = b.dims().symbol(index);
  // A division that moves out of its branch or loop must not be one that can fail.
  if (symbol.op == Op::kOpaque || (symbol.op == Op::kDiv && !(symbol.right.constant() > 0))) {
    return nullptr;
  }
  Value* left = value_of(b, symbol.left, budget);
  Value* right = value_of(b, symbol.right, budget);
  if (!left || !right) return nullptr;
  Builder& home = b.outermost({left, right});
  switch (symbol.op) {
    case Op::kMul:
      return mul(home, left, right);
    case Op::kDiv:
      return div(home, left, right);
    case Op::kMin:
      return min(home, left, right);
    case Op::kMax:
      return max(home, left, right);
    default:
      return where(home, equal(home, left, 1), right, left);
  }
}

/// Before opset 14 a 0 in the target copies the input's extent. So the input is first given the
/// target's rank, and an extent of 0 wherever the target has one.
Value* reshape_without_allowzero(Builder& b, Value* tensor, Value* shape) {
  Value* ones = expand(b, 1, shape_of(b, shape));
  Value* column = b.op("Reshape", {tensor, concat(b, {list_constant(b, {-1}), ones})});
  Value* ends = concat(b, {list_constant(b, {kEnd}), shape});
  Value* emptied = b.op("Slice", {column, expand(b, 0, shape_of(b, ends)), ends});
  return squeeze(b, b.op("Reshape", {emptied, concat(b, {list_constant(b, {1}), shape})}), 0);
}

Value* reshape_to_any(Builder& b, Value* tensor, Value* shape) {
  if (b.opset() < since::kAllowZero) return reshape_without_allowzero(b, tensor, shape);
  return b.op("Reshape", {tensor, shape}, {{"allowzero", 1}});
}

/// onnxruntime's Gather copies only the first string of each block.
Value* gather_strings(Builder& b, Value* tensor, Value* indices, int64_t axis) {
  if (b.facts(indices).rank() == 0) {
    Value* start = as_index(b, indices);
    Value* end = where(b, equal(b, start, -1), kEnd, add(b, start, 1));
    return squeeze(b, slice(b, tensor, axis, start, end), axis);
  }
  Value* rows = b.op("GatherND", {move_axis(b, tensor, axis, 0), unsqueeze(b, indices, 1)});
  return move_axis(b, rows, 0, axis);
}

}  // namespace

Value* list_constant(Builder& b, const std::vector<int64_t>& values) {
  const int64_t count = std::ssize(values);
  return b.constant(kInt64, {count}, values);
}

Value* scalar_constant(Builder& b, int64_t value) { return b.constant(kInt64, {}, {value}); }

Value* truth_constant(Builder& b, bool value) { return b.constant(kBool, {}, {value ? 1 : 0}); }

Value* add(Builder& b, Operand x, Operand y) { return arithmetic(b, "Add", x, y, 0); }
Value* sub(Builder& b, Operand x, Operand y) { return arithmetic(b, "Sub", x, y, 0); }
Value* mul(Builder& b, Operand x, Operand y) { return arithmetic(b, "Mul", x, y, 1); }
Value* div(Builder& b, Operand x, Operand y) { return arithmetic(b, "Div", x, y, 1); }
Value* equal(Builder& b, Operand x, Operand y) { return b.op("Equal", {x.in(b), y.in(b)}); }

Value* less(Builder& b, Operand x, Operand y) {
  if (b.opset() >= since::kIntegerLess) return b.op("Less", {x.in(b), y.in(b)});
  Value* gap = b.op("Cast", {sub(b, x, y)}, {{"to", static_cast<int64_t>(kFloat32)}});
  return b.op("Less", {gap, b.constant(kFloat32, {})});
}

Value* where(Builder& b, Value* condition, Operand x, Operand y) {
  return b.op("Where", {condition, x.in(b), y.in(b)});
}

Value* min(Builder& b, Operand x, Operand y) {
  if (b.opset() < since::kIntegerMinMax) return where(b, less(b, x, y), x, y);
  return b.op("Min", {x.in(b), y.in(b)});
}

Value* max(Builder& b, Operand x, Operand y) {
  if (b.opset() < since::kIntegerMinMax) return where(b, less(b, x, y), y, x);
  return b.op("Max", {x.in(b), y.in(b)});
}

Value* range(Builder& b, Value* limit, Operand step) {
  return b.op("Range", {scalar_constant(b, 0), as_scalar(b, limit), as_scalar(b, step.in(b))});
}

Value* running_sums(Builder& b, Value* list) {
  return b.op("CumSum", {concat(b, {list_constant(b, {0}), list}), scalar_constant(b, 0)});
}

Value* product(Builder& b, Value* list) {
  if (b.facts(list).scalar()) return list;
  // Runtimes disagree about reducing nothing.
  const std::optional<std::vector<Dim>>& factors = b.facts(list).contents;
  if (!factors || factors->empty()) list = concat(b, {list_constant(b, {1}), list});
  return b.op("ReduceProd", {list});
}

Value* to_int64(Builder& b, Value* tensor) {
  if (b.facts(tensor).type == kInt64) return tensor;
  return b.op("Cast", {tensor}, {{"to", static_cast<int64_t>(kInt64)}});
}

Value* as_scalar(Builder& b, Value* number) {
  const std::optional<size_t> rank = b.facts(number).rank();
  if (rank == 0) return number;
  if (Value* earlier = before_rank_change(b, number, 0)) return earlier;
  return rank == 1 ? squeeze(b, number, 0) : b.op("Reshape", {number, list_constant(b, {})});
}

Value* as_index(Builder& b, Value* number) {
  number = to_int64(b, number);
  const std::optional<Shape>& shape = b.facts(number).shape;
  if (shape == Shape{1}) return number;
  if (shape != Shape{}) return b.op("Reshape", {number, list_constant(b, {1})});
  Value* earlier = before_rank_change(b, number, 1);
  return earlier ? earlier : unsqueeze(b, number, 0);
}

Value* shape_of(Builder& b, Value* tensor) { return b.outermost({tensor}).op("Shape", {tensor}); }

Value* extent_of(Builder& b, Value* tensor, int64_t axis) {
  Value* shape = shape_of(b, tensor);
  if (b.facts(tensor).rank() == 1) return shape;
  return gather(b.facts(tensor).shape ? b.outermost({shape}) : b, shape, axis);
}

Value* extents_before(Builder& b, Value* shape, int64_t axis) {
  return axis == 0 ? list_constant(b, {}) : slice(b, shape, 0, 0, axis);
}

Value* extents_after(Builder& b, Value* shape, int64_t axis) {
  return axis == -1 ? list_constant(b, {}) : slice(b, shape, 0, axis + 1, kEnd);
}

Value* replace_extent(Builder& b, Value* shape, int64_t axis, Value* extents) {
  return concat(b, {extents_before(b, shape, axis), extents, extents_after(b, shape, axis)});
}

Value* value_of(Builder& b, Dim dim) {
  int budget = 32;  // Longer arithmetic would cost more than it saves.
  return value_of(b, dim, budget);
}

Value* concat(Builder& b, std::vector<Value*> parts, int64_t axis) {
  Value* first = parts.front();
  std::erase_if(parts, [&](const Value* part) { return b.facts(part).shape == Shape{0}; });
  if (parts.empty()) return first;
  return parts.size() == 1 ? parts.front() : b.op("Concat", std::move(parts), {{"axis", axis}});
}

Value* slice(Builder& b, Value* tensor, int64_t axis, Operand start, Operand end) {
  Value* from = start.in(b);
  Value* to = end.in(b);
  if (b.facts().integer(from) == 0 && b.facts().integer(to) == kEnd) return tensor;
  if (b.opset() < since::kSliceBoundsAsInputs &&
      !(b.facts().integers(from) && b.facts().integers(to))) {
    refuse_node(fmt::format("the model needs a Slice with run-time bounds at opset {}", b.opset()),
                "only sequences lead to one, and ONNX has those from opset 11");
  }
  Value* part = b.opset() >= since::kSliceBoundsAsInputs
                    ? b.op("Slice", {tensor, from, to, list_constant(b, {axis})})
                    : b.op("Slice", {tensor},
                           {{"axes", std::vector{axis}},
                            {"ends", b.facts().integers(to).value()},
                            {"starts", b.facts().integers(from).value()}});
  const std::optional<Shape>& shape = b.facts(tensor).shape;
  return shape && shape == b.facts(part).shape ? tensor : part;
}

Value* reverse(Builder& b, Value* tensor) {
  Value* back = list_constant(b, {-1});
  return b.op("Slice", {tensor, back, list_constant(b, {-kEnd}), list_constant(b, {0}), back});
}

Value* gather(Builder& b, Value* tensor, Operand indices, int64_t axis) {
  if (may_be_strings(b.facts(tensor).type) && b.facts(tensor).rank() != 1) {
    return gather_strings(b, tensor, indices.in(b), axis);
  }
  return b.op("Gather", {tensor, indices.in(b)}, {{"axis", axis}});
}

Value* gather_run(Builder& b, Value* tensor, int64_t axis, Value* start, int64_t size) {
  std::vector<int64_t> steps(static_cast<size_t>(size));
  std::iota(steps.begin(), steps.end(), 0);
  return gather(b, tensor, add(b, start, list_constant(b, steps)), axis);
}

Value* stack(Builder& b, std::vector<Value*> parts, int64_t axis) {
  for (Value*& part : parts) part = unsqueeze(b, part, axis);
  return concat(b, std::move(parts), axis);
}

Value* unsqueeze(Builder& b, Value* tensor, int64_t axis) {
  const StoredTensor* constant = b.facts(tensor).constant;
  if (b.is_made_constant(tensor) && axis >= 0 && axis <= std::ssize(constant->dims)) {
    std::vector<int64_t> dims = constant->dims;
    dims.insert(dims.begin() + axis, 1);
    return b.constant(Array{constant->type, std::move(dims), constant->bytes});
  }
  return with_axis(b, "Unsqueeze", tensor, axis);
}

Value* squeeze(Builder& b, Value* tensor, int64_t axis) {
  return with_axis(b, "Squeeze", tensor, axis);
}

Value* flatten(Builder& b, Value* tensor) {
  if (b.facts(tensor).rank() == 1) return tensor;
  return b.op("Reshape", {tensor, list_constant(b, {-1})});
}

Value* reshape(Builder& b, Value* tensor, Value* shape) {
  const std::optional<Shape> target = b.facts(shape).contents;
  if (!target) return reshape_to_any(b, tensor, shape);
  if (target == b.facts(tensor).shape) return tensor;
  // With one extent left to be inferred, the target is a constant and holds no 0.
  std::vector<int64_t> fixed;
  for (const Dim dim : *target) fixed.push_back(dim.constant() > 0 ? dim.offset : -1);
  Value* reshaped = std::ranges::count(fixed, -1) <= 1
                        ? b.op("Reshape", {tensor, list_constant(b, fixed)})
                        : reshape_to_any(b, tensor, shape);
  return b.assume(reshaped, *target);
}

Value* expand(Builder& b, Operand tensor, Value* shape) {
  return b.op("Expand", {tensor.in(b), shape});
}

Value* zeros(Builder& b, ElementType type, Value* shape) {
  const std::optional<std::vector<int64_t>> dims = b.facts().integers(shape);
  if (dims && std::ranges::count(*dims, 0) > 0) return b.constant(type, *dims);
  return b.outermost({shape}).op("Expand", {b.constant(type, {}), shape});
}

Value* move_axis(Builder& b, Value* tensor, int64_t from, int64_t to) {
  if (from == to) return tensor;
  std::vector<int64_t> order(b.facts(tensor).shape->size());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return b.op("Transpose", {tensor}, {{"perm", order}});
}

Value* merge_axes(Builder& b, Value* tensor, int64_t axis) {
  for (const int64_t unit : {axis + 1, axis}) {
    if ((*b.facts(tensor).shape)[static_cast<size_t>(unit)] == 1) return squeeze(b, tensor, unit);
  }
  Value* shape = shape_of(b, tensor);
  Value* merged = mul(b, extent_of(b, tensor, axis), extent_of(b, tensor, axis + 1));
  return reshape(
      b, tensor,
      concat(b, {extents_before(b, shape, axis), merged, extents_after(b, shape, axis + 1)}));
}

Value* fail_if(Builder& b, Value* must_be_false, Value* tensor) {
  return gather(b, unsqueeze(b, tensor, 0), as_scalar(b, to_int64(b, must_be_false)));
}

}  // namespace cleave::emit
