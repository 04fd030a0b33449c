#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/bands.h"
#include "cpu/source.h"
#include "cpu/traffic.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Splits a strided input into narrow pieces, each of which would make for short loops. It copies
/// a tile of many pieces into dense rows first, and gathers from those. A step is one tile.
class StagedWalk {
 public:
  /// Whether it can take this input, and is faster than a direct copy of each piece.
  static bool suits(const Layout& layout, const Collapsed& source);

  StagedWalk(const Layout& layout, Collapsed source, Traffic traffic);

  int64_t steps() const { return tiles_; }
  void copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end) const;

 private:
  void copy_tile(const std::byte* input, void* const* outputs, int64_t tile, int64_t end) const;

  Collapsed source_;  // The dimension after the axis is that of a tile's rows.
  Traffic traffic_;
  int64_t step_bytes_;
  int64_t pitch_;  // Between the dense rows.
  int64_t tile_rows_;
  int64_t tiles_;
  std::vector<Band> bands_;
  std::vector<size_t> panels_;  // The first band of each column of tiles, and the end.
};

}  // namespace cleave::cpu
