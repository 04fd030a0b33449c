#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "split/layout.h"

namespace cleave::cpu {

/// How an input lies in memory.
struct Source {
  int64_t element_bytes = 0;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides{};  ///< In bytes. Empty means dense and row-major.
};

/// The distance between the input's rows, if each is contiguous and they are equally spaced.
/// Requires a layout that is not empty.
std::optional<int64_t> row_stride_of(const Layout& layout, size_t axis, const Source& source);

struct Dimension {
  int64_t extent;
  int64_t stride;
};

/// A source in as few dimensions as leave its axis one of them.
struct Collapsed {
  /// Requires a source with strides that is not empty.
  Collapsed(const Source& source, size_t source_axis);

  std::vector<Dimension> dimensions;  ///< Innermost first, starting with contiguous bytes.
  size_t axis = 0;
};

}  // namespace cleave::cpu
