// Cuts pieces into tiles, and batches them into dispatches.
//
// Every buffer is seen through a fixed grid of windows, each small enough to bind. A tile reads
// one window and writes one window. A shader that writes part of a word or a vector puts the
// rest of it back, so no two tiles of a batch share one.
#pragma once

#include <span>
#include <vector>

#include "cleave/webgpu_program.h"
#include "webgpu/move.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {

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
