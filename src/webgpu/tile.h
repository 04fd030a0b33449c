// What the planner and the shaders agree on.
#pragma once

#include <cstdint>

namespace cleave::webgpu {

/// A stretch of one piece, and where its bytes come from. Byte `i` goes to `destination + i` from
/// `source + i + (column + i) / run * gap`. Offsets count from the start of their binding.
///
/// The tile repeats every `band_rows` rows, until it has moved `total` bytes.
struct Tile {
  uint32_t source;
  uint32_t destination;
  uint16_t bytes;
  uint16_t slot;    ///< Which of the dispatch's destinations it goes to.
  uint32_t column;  ///< How far into a run it starts.
  uint32_t run;
  uint32_t gap;  ///< From the end of one run to the start of the next.
  uint32_t band_rows;
  uint32_t total;
};

inline constexpr uint32_t kWordBytes = 4;
inline constexpr uint32_t kVectorBytes = 16;
/// The most that a device in compatibility mode must allow.
inline constexpr uint32_t kWorkgroupSize = 128;
/// The vectors that one invocation gathers at most. More would pay better for reading the tile, but
/// leave a GPU waiting on one load after another.
inline constexpr uint32_t kSteps = 8;

static_assert(kWorkgroupSize * kSteps * kVectorBytes <= UINT16_MAX, "Tile::bytes must hold a tile");

constexpr uint64_t round_down(uint64_t value, uint64_t step) { return value - value % step; }
constexpr uint64_t divide_up(uint64_t value, uint64_t step) { return (value + step - 1) / step; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }

}  // namespace cleave::webgpu
