#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/bands.h"
#include "cpu/lookahead.h"
#include "cpu/traffic.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Splits equally spaced rows that are each contiguous, as those of every dense input are.
///
/// It reads the input once, a tile of rows at a time, and gathers each piece's runs out of the tile
/// while that is in cache. Counting the bytes in that order lets any range of them be a task.
class RowWalk {
 public:
  /// Requires a layout that is not empty. Output i gets piece `chosen[i]`; none means all in turn.
  RowWalk(const Layout& layout, int64_t row_stride, Traffic traffic,
          std::span<const int64_t> chosen = {});

  int64_t steps() const { return rows_ * row_bytes_; }
  void copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end) const;

 private:
  Lookahead lookahead_from(const std::byte* input, int64_t row, int64_t step) const;

  std::vector<Band> bands_;
  Traffic traffic_;
  int64_t rows_;
  int64_t row_stride_;
  int64_t row_bytes_;  // The widths of all bands.
  int64_t tile_rows_;
  bool looks_ahead_;
};

}  // namespace cleave::cpu
