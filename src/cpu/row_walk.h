#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/gather.h"
#include "cpu/lookahead.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Splits equally spaced rows that are each contiguous, as those of every dense input are.
///
/// It reads the input once, a tile of rows at a time, and gathers each piece's runs out of the tile
/// while that is in cache. Counting the bytes in that order lets any range of them be a task.
class RowWalk {
 public:
  /// Requires a layout that is not empty. Output i gets piece `chosen[i]`; none means all in turn.
  RowWalk(const Layout& layout, int64_t row_stride, std::span<const int64_t> chosen = {});

  int64_t steps() const { return rows_ * row_bytes_; }
  void copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end,
            bool streaming) const;

 private:
  /// One piece that is not empty, or a few narrow neighbours.
  struct Band {
    Band(std::span<const int64_t> widths, int64_t stride, int64_t start, int64_t before,
         size_t first)
        : gather(Gather::choose(widths, stride)), offset(start), position(before), output(first) {}

    Gather gather;
    int64_t offset;    // In a row of the input.
    int64_t position;  // The widths of the bands before it.
    size_t output;     // Of its first piece.
  };

  void add_bands(const Layout& layout, std::span<const int64_t> chosen);
  Lookahead lookahead_from(const std::byte* input, int64_t row, int64_t step) const;

  std::vector<Band> bands_;
  int64_t rows_;
  int64_t row_stride_;
  int64_t row_bytes_ = 0;  // The widths of all bands.
  int64_t tile_rows_;
  bool is_zigzag_;  // Whether it reads all of each tile, but not in the order of the addresses.
};

}  // namespace cleave::cpu
