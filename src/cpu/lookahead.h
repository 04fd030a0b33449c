#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cpu/units.h"

namespace cleave::cpu {

/// The hardware's own prefetching keeps up with runs this long.
constexpr int64_t kPredictedRun = 2 * kKiB;

/// `beyond` may lead out of the array, where no pointer may go.
inline void prefetch(const std::byte* address, int64_t beyond = 0) {
  const uintptr_t place = reinterpret_cast<uintptr_t>(address) + static_cast<uintptr_t>(beyond);
  __builtin_prefetch(reinterpret_cast<const void*>(place));  // NOLINT(performance-no-int-to-ptr)
}

/// Prefetches rows a panel at a time, one panel ahead of a walk that goes down each of its columns
/// in turn. The hardware cannot predict that order, and memory is fastest when read along rows.
class Lookahead {
 public:
  struct Grid {
    int64_t rows, row_stride, row_bytes;
    int64_t panel_rows, panel_bytes;
  };

  /// Starts at the panel that has `offset` in its first row, `row`.
  Lookahead(const Grid& grid, const std::byte* input, int64_t row, int64_t offset)
      : grid_(grid), input_(input), top_(row), left_(offset), row_(row), at_(offset) {}

  void advance(int64_t bytes) {
    for (owed_ += bytes; owed_ > 0 && row_ < grid_.rows;) {
      const int64_t right = std::min(left_ + grid_.panel_bytes, grid_.row_bytes);
      const int64_t stop = std::min(right, at_ + owed_);
      const std::byte* const row = input_ + row_ * grid_.row_stride;
      int64_t at = at_;
      for (; at < stop; at += kCacheLine) prefetch(row + at);
      owed_ -= std::min(at, right) - at_;
      at_ = at;
      if (at < right) return;
      prefetch(row + right - 1);
      next_row(right);
    }
  }

 private:
  void next_row(int64_t right) {
    if (++row_ == std::min(top_ + grid_.panel_rows, grid_.rows)) {
      left_ = right == grid_.row_bytes ? 0 : right;
      if (left_ == 0) top_ = row_;
      row_ = top_;
    }
    at_ = left_;
  }

  Grid grid_;
  const std::byte* input_;
  int64_t top_, left_;  // The corner of the current panel.
  int64_t row_, at_;
  int64_t owed_ = 0;
};

}  // namespace cleave::cpu
