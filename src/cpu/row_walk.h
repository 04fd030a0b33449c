#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/gather.h"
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
  /// The runs of one piece that is not empty.
  struct Column {
    Gather gather;
    int64_t offset;    // In a row of the input.
    int64_t position;  // The widths of the columns before it.
    size_t output;
  };

  void copy_bytes(const Column& column, const std::byte* input, void* const* outputs, int64_t begin,
                  int64_t end, bool streaming) const;

  std::vector<Column> columns_;
  int64_t rows_;
  int64_t row_stride_;
  int64_t row_bytes_ = 0;  // The widths of all columns.
  int64_t tile_rows_;
};

}  // namespace cleave::cpu
