#pragma once

#include <cstdint>
#include <span>

#include "cleave/pieces.h"
#include "cleave/result.h"

namespace cleave {

/// A cut of a dense tensor, in bytes: `rows` rows, each made of one run for each piece.
struct Layout {
  int64_t rows = 0;
  int64_t step_bytes = 0;  ///< Bytes in one step along the axis.
  Pieces pieces;

  int64_t row_bytes() const { return pieces.extent() * step_bytes; }
  int64_t total_bytes() const { return rows * row_bytes(); }
  int64_t run_offset(int64_t piece) const { return pieces.offset(piece) * step_bytes; }
  int64_t run_bytes(int64_t piece) const { return pieces.size(piece) * step_bytes; }
  int64_t piece_bytes(int64_t piece) const { return rows * run_bytes(piece); }
};

/// Collapses the dimensions around the axis. Refuses a size that overflows, so that no method of
/// the layout can. An empty tensor has no rows.
Result<Layout> layout_of(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes);

}  // namespace cleave
