// Cuts pieces into tiles, and chooses the shader that moves each.
//
// Every buffer is seen through a fixed grid of windows, each small enough to bind. A tile reads
// one window and writes one window. A shader that writes part of a word or a vector puts the
// rest of it back, so no two tiles of a batch share one.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "cleave/webgpu_program.h"
#include "webgpu/tile.h"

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

struct Window {
  int32_t buffer;
  uint32_t index;

  auto operator<=>(const Window&) const = default;
};

/// The tiles of one dispatch. Their slots count among the destinations.
struct Batch {
  Shader shader;
  Window source;
  std::vector<Window> destinations{};
  std::vector<Tile> tiles{};
  uint32_t workgroups = 0;
};

uint64_t window_bytes(const Limits& limits);

/// The moves must be of one split, and in its order.
std::vector<Batch> batches_for(std::span<const Move> moves, const Limits& limits);

}  // namespace cleave::webgpu
