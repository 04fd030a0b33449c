// StoredTensor operations, spelled for the model's opset, and right for empty tensors.
// Indices and extents are int64 tensors of shape [1], unless a function says otherwise.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "emit/builder.h"

namespace cleave::emit {

/// As a Slice bound: up to the end of the axis.
constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

/// Strings need detours, since onnxruntime's Gather and scan outputs lose them without an error.
inline bool may_be_strings(ElementType type) {
  return type == ElementType::kString || type == ElementType::kUndefined;
}

/// A tensor, or a number that stands for a constant of shape [1].
class Operand {
 public:
  Operand(Value* value) : value_(value) {}
  Operand(int64_t number) : number_(number) {}
  Operand(int number) : number_(number) {}

  Value* in(Builder& builder) const {
    return value_ ? value_ : builder.constant(ElementType::kInt64, {1}, {number_});
  }

 private:
  Value* value_ = nullptr;
  int64_t number_ = 0;
};

Value* list_constant(Builder& b, const std::vector<int64_t>& values);
Value* scalar_constant(Builder& b, int64_t value);
Value* truth_constant(Builder& b, bool value);

// Integer arithmetic, with broadcasting.
Value* add(Builder& b, Operand x, Operand y);
Value* sub(Builder& b, Operand x, Operand y);
Value* mul(Builder& b, Operand x, Operand y);
Value* div(Builder& b, Operand x, Operand y);
Value* less(Builder& b, Operand x, Operand y);
Value* equal(Builder& b, Operand x, Operand y);
Value* where(Builder& b, Value* condition, Operand x, Operand y);
Value* min(Builder& b, Operand x, Operand y);
Value* max(Builder& b, Operand x, Operand y);
/// [0, step, 2 * step, ...) below the limit.
Value* range(Builder& b, Value* limit, Operand step = 1);
/// [0, s0, s0 + s1, ...], one longer than the list.
Value* running_sums(Builder& b, Value* list);
Value* product(Builder& b, Value* list);
Value* to_int64(Builder& b, Value* tensor);
/// These take an integer or bool tensor of any rank with one element.
Value* as_scalar(Builder& b, Value* number);
Value* as_index(Builder& b, Value* number);

// Shapes. An axis may be negative.
Value* shape_of(Builder& b, Value* tensor);
Value* extent_of(Builder& b, Value* tensor, int64_t axis);
Value* extents_before(Builder& b, Value* shape, int64_t axis);
Value* extents_after(Builder& b, Value* shape, int64_t axis);
/// The shape with `extents` in place of the one at the axis.
Value* replace_extent(Builder& b, Value* shape, int64_t axis, Value* extents);
/// Computes a Dim in the outermost graph that can; null if it cannot be read from here.
Value* value_of(Builder& b, Dim dim);

// Moving elements.
Value* concat(Builder& b, std::vector<Value*> parts, int64_t axis = 0);
/// Before opset 10 the bounds must be constant.
Value* slice(Builder& b, Value* tensor, int64_t axis, Operand start, Operand end);
Value* reverse(Builder& b, Value* tensor);
/// The indices are a scalar or a list; a list requires a known rank.
Value* gather(Builder& b, Value* tensor, Operand indices, int64_t axis = 0);
/// `size` steps of the axis from `start` on. Unlike a Slice it has a known shape, and fails if they
/// are not all there. Requires a known rank, and an axis that is not negative.
Value* gather_run(Builder& b, Value* tensor, int64_t axis, Value* start, int64_t size);
/// A longer run is not worth its list of indices.
constexpr int64_t kMostGathered = 4096;
/// Joins tensors of one shape along a new axis.
Value* stack(Builder& b, std::vector<Value*> parts, int64_t axis = 0);
Value* unsqueeze(Builder& b, Value* tensor, int64_t axis);
Value* squeeze(Builder& b, Value* tensor, int64_t axis);
Value* flatten(Builder& b, Value* tensor);
/// Every entry of `shape` is an extent: 0 means 0, at any opset.
Value* reshape(Builder& b, Value* tensor, Value* shape);
Value* expand(Builder& b, Operand tensor, Value* shape);
/// Zeros, or empty strings.
Value* zeros(Builder& b, ElementType type, Value* shape);
/// Requires a known rank, and axes that are not negative.
Value* move_axis(Builder& b, Value* tensor, int64_t from, int64_t to);
/// Joins the axis with the next one. Requires the same.
Value* merge_axes(Builder& b, Value* tensor, int64_t axis);

/// The tensor, in runs where `must_be_false` is; any other run fails with an index error.
Value* fail_if(Builder& b, Value* must_be_false, Value* tensor);

}  // namespace cleave::emit
