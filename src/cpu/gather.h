// The one primitive of the kernel: packing columns of equally spaced rows, each into its own
// output.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/units.h"

namespace cleave::cpu {

/// Packs one column of any width, or a few narrow ones that lie side by side, with the routine that
/// suits their widths and the stride on this CPU. It may read the gaps between the rows.
///
/// In the methods, `from` is the first column's run in row 0, and column i goes to `to[i]`.
struct Gather {
  static constexpr size_t kMostColumns = 16;
  static constexpr int64_t kWidestShared = 32;  ///< A wider column is always gathered alone.
  using Routine = void (*)(const Gather&, void* const* to, const std::byte* from, int64_t row,
                           int64_t count, int64_t spare);

  /// Takes the first of these adjacent columns, and as many of the others as pays.
  static Gather choose(std::span<const int64_t> widths, int64_t stride);

  /// Packs `count` rows from `row` on. `spare` more follow, whose places it may fill with anything.
  void pack(void* const* to, const std::byte* from, int64_t row, int64_t count,
            int64_t spare = 0) const {
    routine(*this, to, from, row, count, spare);
  }

  /// Packs a part of `rows` rows with stores that bypass the caches. `begin` and `end` count bytes,
  /// `width` to a row. It moves them back a little, so that parts meet at whole cache lines.
  /// `finish_streaming` must follow on the same thread.
  void stream(void* const* to, const std::byte* from, int64_t rows, int64_t begin,
              int64_t end) const;

  int64_t width_of(size_t column) const {
    return columns == 1 ? width : starts[column + 1] - starts[column];
  }

  Routine routine;
  int64_t width;  ///< Of all its columns.
  int64_t stride;
  uint8_t columns = 1;
  uint8_t rows_per_shuffle = 0;  ///< Zero unless the routine shuffles.
  uint8_t rows_touched = 0;      ///< How many rows one shuffle's loads and stores can extend over.
  std::array<uint8_t, kMostColumns + 1> starts{};
};

/// Copies runs to places `to_stride` bytes apart, and touches nothing else.
void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count);

/// Makes this thread's streamed bytes visible to others.
void finish_streaming();

}  // namespace cleave::cpu
