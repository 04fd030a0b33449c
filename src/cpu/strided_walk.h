#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/source.h"
#include "split/layout.h"

namespace cleave::cpu {

/// The distance between the input's rows, if each is contiguous and they are equally spaced.
/// Requires a layout that is not empty.
std::optional<int64_t> row_stride_of(const Layout& layout, size_t axis, const Source& source);

/// Splits an input with any strides. It cuts the input into tiles that are compact both there and
/// in the outputs, which matters when the two are ordered differently. A step is one tile.
class StridedWalk {
 public:
  /// Requires a layout that is not empty, and a source with strides.
  StridedWalk(const Layout& layout, size_t axis, const Source& source);

  int64_t steps() const { return tiles_; }
  void copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end,
            bool streaming) const;

 private:
  struct Dimension {
    int64_t extent;
    int64_t stride;
    int64_t tile = 1;
  };

  void choose_tile(int64_t most_bytes);
  void copy_tile(const std::byte* input, void* const* outputs, int64_t tile, bool streaming) const;

  Pieces pieces_;
  std::vector<Dimension> dimensions_;  // Innermost first, starting with the bytes of an element.
  size_t axis_ = 0;
  int64_t tiles_ = 1;
};

}  // namespace cleave::cpu
