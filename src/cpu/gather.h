// The one primitive of the kernel: packing equally spaced runs of bytes together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/units.h"

namespace cleave::cpu {

/// Copies runs of `width` bytes that start `stride` bytes apart, with the routine that suits those
/// two numbers on this CPU. It may read the gaps between the runs.
struct Gather {
  using Routine = void (*)(const Gather&, std::byte* to, const std::byte* from, int64_t count,
                           int64_t spare);

  static Gather choose(int64_t width, int64_t stride);

  /// Packs `count` runs. `spare` more runs follow, whose places it may fill with anything.
  void pack(std::byte* to, const std::byte* from, int64_t count, int64_t spare = 0) const {
    routine(*this, to, from, count, spare);
  }

  /// Writes bytes [begin, end) of what packing `count` runs would, bypassing the caches.
  /// `finish_streaming` must follow on the same thread.
  void stream(std::byte* to, const std::byte* from, int64_t count, int64_t begin,
              int64_t end) const;

  Routine routine;
  int64_t width;
  int64_t stride;
  int32_t runs_per_shuffle = 0;  ///< Zero if the routine moves one run at a time.
  int32_t runs_touched = 0;      ///< How many runs one shuffle's loads and store can extend over.
};

/// Copies runs to places `to_stride` bytes apart, and touches nothing else.
void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count);

/// Makes this thread's streamed bytes visible to others.
void finish_streaming();

}  // namespace cleave::cpu
