// The shape of a split's tiles, and the routine that gathers each piece. They decide the pattern of
// memory accesses, and depend on no limit of the device.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "webgpu/move.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {

class Geometry {
 public:
  /// The moves must be of one split, and there must be at least one.
  explicit Geometry(std::span<const Move> moves) {
    uint64_t offsets = kVectorBytes;
    uint64_t row_bytes = 0;
    for (const Move& move : moves) {
      offsets |= move.from.first | move.from.bytes | move.from.stride | move.to.offset;
      row_bytes += move.from.bytes;
      shortest_run_ = std::min(shortest_run_, move.from.bytes);
    }
    grain_ = uint64_t{1} << std::countr_zero(offsets);
    mean_run_ = row_bytes / moves.size();
    // In one step a tile's lanes move as much as 4 runs hold. Short runs thus put several pieces
    // side by side in a wave, if there are several, and what one of them fetches serves the others.
    const uint64_t lanes =
        std::bit_floor(std::max<uint64_t>(mean_run_ / 4, kWaveLanes / moves.size()));
    const uint64_t busy_lanes = std::bit_ceil(mean_run_ * moves.front().rows() / kLaneBytes);
    lanes_ = static_cast<uint32_t>(
        std::clamp<uint64_t>(std::min(lanes, busy_lanes), kFewestLanes, kWorkgroupSize));
    band_rows_ = std::max(std::bit_floor(lanes_ * kLaneBytes / mean_run_), kFewestBandRows);
  }

  /// The greatest power of two, up to a vector, that divides every run and address of the split.
  uint64_t grain() const { return grain_; }
  /// How many invocations share a tile.
  uint32_t lanes() const { return lanes_; }
  /// The rows after which the tiles repeat.
  uint64_t band_rows() const { return band_rows_; }

  /// Pieces that share cache lines share a routine, so that one dispatch reads each line once.
  Routine routine_for(const Runs& runs) const {
    if (grain_ == kVectorBytes) return Routine::kVectors;
    if (grain_ >= kWordBytes) return Routine::kWords;
    const uint64_t run = mean_run_ < kCacheLineBytes ? shortest_run_ : runs.bytes;
    if (run >= kVectorBytes) return Routine::kSpliced;
    return grain_ == 2 ? Routine::kHalves : Routine::kBytes;
  }

 private:
  static constexpr uint64_t kLaneBytes = uint64_t{kSteps} * kVectorBytes;
  /// A GPU writes at full speed from 64 adjacent bytes on.
  static constexpr uint64_t kFewestLanes = 4;
  /// The most invocations that a GPU runs in lockstep.
  static constexpr uint64_t kWaveLanes = 64;
  /// So many rows of any piece fill whole sectors of a GPU's cache.
  static constexpr uint64_t kFewestBandRows = 32;
  /// Pieces with a shorter mean run share most of their cache lines.
  static constexpr uint64_t kCacheLineBytes = 64;

  uint64_t grain_ = 0;
  uint64_t shortest_run_ = UINT64_MAX;
  uint64_t mean_run_ = 0;
  uint32_t lanes_ = 0;
  uint64_t band_rows_ = 0;
};

}  // namespace cleave::webgpu
