// The one primitive of the kernel: packing columns of equally spaced rows, each into its own
// output.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/traffic.h"
#include "cpu/units.h"

namespace cleave::cpu {

/// The bytes that every instruction set can shuffle at will.
constexpr int64_t kStrip = 16;

/// Packs one column of any width, or a few narrow ones that lie side by side, with the routine that
/// suits their widths and the stride on this CPU. It may read the gaps between the rows.
///
/// In the methods, `from` is the first column's run in row 0, and column i goes to `to[i]`.
struct Gather {
  static constexpr size_t kMostColumns = 16;
  static constexpr int64_t kWidestShared = 32;  ///< Of all the columns, if there are several.
  using Routine = void (*)(const Gather&, void* const* to, const std::byte* from, int64_t row,
                           int64_t count, int64_t spare);

  /// Takes the first of these adjacent columns, and as many of the others as pays.
  static Gather choose(std::span<const int64_t> widths, int64_t stride,
                       Traffic traffic = Traffic::kCached);

  /// Packs `count` rows from `row` on. `spare` more follow, which it may read, and whose places it
  /// may fill with anything.
  void pack(void* const* to, const std::byte* from, int64_t row, int64_t count,
            int64_t spare = 0) const {
    routine(*this, to, from, row, count, spare);
  }

  /// Packs a part of `rows` rows with stores that bypass the caches. `begin` and `end` count bytes,
  /// `width` to a row. It moves them back a little, so that parts meet at whole cache lines.
  /// `finish_streaming` must follow on the same thread.
  void stream(void* const* to, const std::byte* from, int64_t rows, int64_t begin,
              int64_t end) const;

  /// Makes these its columns.
  void take(std::span<const int64_t> narrow) {
    width = columns = 0;
    for (const int64_t next : narrow) width += widths[columns++] = static_cast<uint8_t>(next);
  }

  int64_t width_of(size_t column) const { return columns == 1 ? width : widths[column]; }

  Routine routine;
  int64_t width;  ///< Of all its columns.
  int64_t stride;
  uint8_t columns = 1;
  uint8_t rows_per_load = 1;
  uint8_t rows_overrun = 0;  ///< How many later rows a step's loads and stores can extend over.
  std::array<uint8_t, kMostColumns> widths{};
  std::array<uint8_t, kMostColumns> spread{};  ///< Where a transpose finds each byte of its slots.
};

/// Copies runs to places `to_stride` bytes apart, and touches nothing else.
void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count);

/// Writes each column of a matrix as a row, `to_stride` bytes after the one before it. Row i of the
/// matrix starts at `from + offsets[i]`. Requires a width that divides a strip, and that the rows
/// and the columns each fill one.
void transpose(std::byte* to, int64_t to_stride, const std::byte* from,
               std::span<const int64_t> offsets, int64_t width, int64_t columns);

/// Makes this thread's streamed bytes visible to others.
void finish_streaming();

}  // namespace cleave::cpu
