// What the kernel refuses. Every front end uses these, so that all of them refuse alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "cleave/result.h"
#include "cpu/source.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Each output costs about a hundred bytes even when it is empty.
constexpr int64_t kMostPieces = 16'777'216;

/// The bytes that an input spans, relative to its first element: `begin` <= 0 <= `end`.
struct Reach {
  int64_t begin = 0;
  int64_t end = 0;
};

/// A cut that the kernel can run.
struct Job {
  Layout layout;
  Reach reach;
};

/// Refuses too many pieces, and sizes or strides that overflow.
Result<Job> job_of(const Cut& cut, const Source& source);

inline bool is_piece_shape(const Cut& cut, std::span<const int64_t> input_shape, size_t index,
                           std::span<const int64_t> shape) {
  const size_t dropped = cut.keeps_axis ? 0 : 1;
  if (shape.size() + dropped != input_shape.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t expected = axis == cut.axis && cut.keeps_axis
                                 ? cut.pieces.size(static_cast<int64_t>(index))
                                 : input_shape[axis < cut.axis ? axis : axis + dropped];
    if (shape[axis] != expected) return false;
  }
  return true;
}

Diagnostic wrong_output_count(const Cut& cut, size_t count);
Diagnostic wrong_output_shape(const Cut& cut, std::span<const int64_t> input_shape, size_t index,
                              std::span<const int64_t> shape);
Diagnostic wrong_output_type(size_t index, std::string_view type, std::string_view input_type);

/// Refuses null pointers, and outputs that overlap the input's reach or each other.
Status check_memory(const Job& job, const void* input, std::span<void* const> outputs);

/// Whether `check_memory` could refuse this input, with outputs that it passed for another.
bool may_overlap_input(const Job& job, const void* input, std::span<void* const> outputs);

}  // namespace cleave::cpu
