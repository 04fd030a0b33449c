// What the planner and the shaders agree on.
#pragma once

#include <cstdint>

namespace cleave::webgpu {

/// A stretch of one piece, and where its bytes come from. Byte `i` goes to `destination + i` from
/// `source + i + (column + i) / run * gap`. Offsets count from the start of their binding.
struct Tile {
  uint32_t source;
  uint32_t destination;
  uint32_t bytes;
  uint32_t slot;    ///< Which of the dispatch's destinations it goes to.
  uint32_t column;  ///< How far into a run it starts.
  uint32_t run;
  uint32_t gap;  ///< From the end of one run to the start of the next.
};

inline constexpr uint32_t kWordBytes = 4;
inline constexpr uint32_t kVectorBytes = 16;
inline constexpr uint32_t kWorkgroupSize = 64;
/// The vectors that one invocation moves at most. So many pay for reading the tile.
inline constexpr uint32_t kSteps = 16;

constexpr uint64_t round_down(uint64_t value, uint64_t step) { return value - value % step; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return round_down(value + step - 1, step);
}

}  // namespace cleave::webgpu
