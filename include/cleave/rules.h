// The one place where Split and SplitToSequence turn into pieces. docs/semantics.md lists each
// ruling. Everything here is pure, and the operators only borrow the sizes they are given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cleave/element_type.h"
#include "cleave/pieces.h"
#include "cleave/result.h"

namespace cleave {

/// An operator's `split` argument.
struct SplitArgument {
  /// Absent when only known at run time, which `check` allows and resolving does not.
  std::optional<std::span<const int64_t>> values;
  size_t rank = 1;
  ElementType type = ElementType::kInt64;
  bool is_attribute = false;
};

/// ONNX Split. From opset 18 it takes `split` or `num_outputs`; before, neither means equal parts.
struct Split {
  int64_t axis = 0;
  std::optional<SplitArgument> split{};
  std::optional<int64_t> num_outputs{};
  /// How many outputs the node has. If absent, as many as `split` or `num_outputs` ask for.
  std::optional<int64_t> output_count{};
  int64_t opset = 18;
};

/// ONNX SplitToSequence. A scalar `split` is a chunk size, never a number of pieces.
struct SplitToSequence {
  int64_t axis = 0;
  std::optional<SplitArgument> split{};
  bool keepdims = true;  ///< Only read when there is no `split`.
  int64_t opset = 24;
};

/// Cuts a tensor of the given shape.
Result<Cut> resolve(const Split& op, std::span<const int64_t> shape);
Result<Cut> resolve(const SplitToSequence& op, std::span<const int64_t> shape);

// The steps of `resolve`, for callers that know only part of the shape.

/// Refuses what is wrong whatever the input.
Status check(const Split& op);
Status check(const SplitToSequence& op);
/// Maps an axis in [-rank, rank) to [0, rank).
Result<size_t> resolve_axis(int64_t axis, size_t rank);
/// Checks the operator, and cuts an axis of the given extent.
Result<Pieces> resolve_pieces(const Split& op, int64_t extent);
Result<Pieces> resolve_pieces(const SplitToSequence& op, int64_t extent);
inline bool keeps_axis(const SplitToSequence& op) { return op.keepdims || op.split.has_value(); }

/// Refuses the types that a model may not give the operator. The kernels take any width.
Status check_element_type(const Split& op, ElementType type);
Status check_element_type(const SplitToSequence& op, ElementType type);

}  // namespace cleave
