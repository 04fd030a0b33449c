// A split as the planner sees it: for each piece, runs of the input and where they go.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cleave/webgpu_program.h"

namespace cleave::webgpu {

/// Where a piece's bytes lie in the input's buffer.
struct Runs {
  uint64_t first;
  uint64_t bytes;
  uint64_t stride;

  uint64_t address_of(uint64_t byte) const { return first + byte / bytes * stride + byte % bytes; }
  /// How many of the piece's bytes come before an address, which must be past the first.
  uint64_t bytes_before(uint64_t address) const {
    return (address - first) / stride * bytes + std::min((address - first) % stride, bytes);
  }
};

/// A piece that is wanted and not empty.
struct Move {
  Runs from;
  Range to;
  uint64_t buffer_bytes;  ///< The size of the buffer that it goes to.

  uint64_t rows() const { return to.bytes / from.bytes; }
};

}  // namespace cleave::webgpu
