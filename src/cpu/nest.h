#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cleave::cpu {

// Apart from the element and the axis, a dimension has an extent of 2 or more, and the size fits.
constexpr size_t kMostDimensions = 66;

/// A copy of one box of elements, as nested loops, innermost first.
class Nest {
 public:
  Nest() { loops_[0] = loops_[1] = {1, 1, 1}; }

  /// Adds the next loop outwards. Those over contiguous bytes merge into the first.
  void wrap(int64_t count, int64_t from_stride, int64_t to_stride) {
    if (count == 1) return;
    Loop& inner = loops_[depth_ - 1];
    if (from_stride == inner.count * inner.from_stride &&
        to_stride == inner.count * inner.to_stride) {
      inner.count *= count;
    } else {
      loops_[depth_++] = {count, from_stride, to_stride};
    }
  }

  /// Uses the nest up. With `streaming`, `finish_streaming` must follow on the same thread.
  void copy(std::byte* to, const std::byte* from, bool streaming);

 private:
  struct Loop {
    int64_t count, from_stride, to_stride;
  };

  struct Stretch {
    int64_t begin = 0, end = 0;
  };

  Stretch upcoming_stretch() const;
  bool try_transposing(std::byte* to, const std::byte* from, size_t across);
  void gather_neighbours(std::byte* to, const std::byte* from, size_t across);
  template <typename CopyRuns>
  void repeat(size_t level, std::byte* to, const std::byte* from, const CopyRuns& copy_runs) const;

  std::array<Loop, kMostDimensions> loops_;
  size_t depth_ = 1;
};

}  // namespace cleave::cpu
