#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/source.h"
#include "cpu/traffic.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Splits an input with any strides. It cuts the input into tiles that are compact both there and
/// in the outputs, which matters when the two are ordered differently. A step is one tile.
class StridedWalk {
 public:
  /// Requires a layout that is not empty.
  StridedWalk(const Layout& layout, const Collapsed& source, Traffic traffic);

  int64_t steps() const { return tiles_; }
  void copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end) const;

 private:
  struct Tiled : Dimension {
    explicit Tiled(Dimension dimension) : Dimension(dimension) {}

    int64_t tile = 1;
  };

  void choose_tile(int64_t most_bytes);
  void copy_tile(const std::byte* input, void* const* outputs, int64_t tile) const;

  Pieces pieces_;
  Traffic traffic_;
  std::vector<Tiled> dimensions_;
  size_t axis_;
  int64_t tiles_ = 1;
};

}  // namespace cleave::cpu
