#include "cpu/strided_walk.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/checked.h"
#include "cpu/nest.h"
#include "cpu/units.h"

namespace cleave::cpu {
namespace {

// A tile fits the second-level cache, and there are enough of them to share among threads.
constexpr int64_t kLargestTile = 512 * kKiB;
constexpr int64_t kSmallestTile = 64 * kKiB;
constexpr int64_t kFewestTiles = 4;

}  // namespace

StridedWalk::StridedWalk(const Layout& layout, const Collapsed& source, Traffic traffic)
    : pieces_(layout.pieces),
      traffic_(traffic),
      dimensions_(source.dimensions.begin(), source.dimensions.end()),
      axis_(source.axis) {
  if (layout.total_bytes() <= kSmallestTile) {
    for (Tiled& dimension : dimensions_) dimension.tile = dimension.extent;
  } else {
    choose_tile(std::clamp(layout.total_bytes() / kFewestTiles, kSmallestTile, kLargestTile));
  }
}

/// Grows a tile from one byte. Each step doubles the shorter of its two contiguous stretches, the
/// one in the input and the one in an output.
void StridedWalk::choose_tile(int64_t most_bytes) {
  std::vector<size_t> output_order(dimensions_.size());
  std::iota(output_order.begin(), output_order.end(), 0);
  std::vector<size_t> input_order = output_order;
  std::ranges::sort(input_order, {}, [&](size_t index) {
    return std::pair(std::abs(dimensions_[index].stride), index);
  });

  struct Stretch {
    int64_t bytes = 1;
    Tiled* ends_in = nullptr;  // Null if it cannot grow.
    int64_t limit = 0;
  };
  const auto stretch = [&](std::span<const size_t> order, int64_t axis_extent) {
    int64_t bytes = 1;
    for (const size_t index : order) {
      Tiled& dimension = dimensions_[index];
      const int64_t limit = index == axis_ ? axis_extent : dimension.extent;
      bytes *= std::min(dimension.tile, limit);
      if (dimension.tile < limit) return Stretch{bytes, &dimension, limit};
    }
    return Stretch{INT64_MAX};
  };
  for (int64_t bytes = 1; 2 * bytes <= most_bytes;) {
    const Stretch read = stretch(input_order, pieces_.extent());
    const Stretch written = stretch(output_order, ceil_div(pieces_.extent(), pieces_.count()));
    const Stretch& shorter = read.bytes < written.bytes ? read : written;
    if (shorter.ends_in == nullptr) break;
    int64_t& tile = shorter.ends_in->tile;
    bytes /= tile;
    tile = std::min(2 * tile, shorter.limit);
    bytes *= tile;
  }
  for (const Tiled& dimension : dimensions_) {
    tiles_ *= ceil_div(dimension.extent, dimension.tile);
  }
}

void StridedWalk::copy(const std::byte* input, void* const* outputs, int64_t begin,
                       int64_t end) const {
  for (int64_t tile = begin; tile < end; ++tile) copy_tile(input, outputs, tile);
}

void StridedWalk::copy_tile(const std::byte* input, void* const* outputs, int64_t tile) const {
  struct Interval {
    int64_t begin, end;
  };
  std::array<Interval, kMostDimensions> box;
  for (size_t index = 0; index < dimensions_.size(); ++index) {
    const Tiled& dimension = dimensions_[index];
    const int64_t tiles = ceil_div(dimension.extent, dimension.tile);
    const int64_t begin = tile % tiles * dimension.tile;
    box[index] = {begin, std::min(begin + dimension.tile, dimension.extent)};
    tile /= tiles;
  }

  const Interval along = box[axis_];
  int64_t piece = 0;  // Bisected to the last one that starts no later than the tile.
  for (int64_t past = pieces_.count(); past - piece > 1;) {
    const int64_t middle = (piece + past) / 2;
    (pieces_.offset(middle) <= along.begin ? piece : past) = middle;
  }
  for (; pieces_.offset(piece) < along.end; ++piece) {
    const int64_t offset = pieces_.offset(piece);
    const int64_t size = pieces_.size(piece);
    if (size == 0) continue;
    box[axis_] = {std::max(along.begin, offset), std::min(along.end, offset + size)};
    Nest nest;
    const std::byte* from = input;
    auto* to = static_cast<std::byte*>(outputs[piece]);
    int64_t to_stride = 1;
    for (size_t index = 0; index < dimensions_.size(); ++index) {
      const Tiled& dimension = dimensions_[index];
      nest.wrap(box[index].end - box[index].begin, dimension.stride, to_stride);
      from += box[index].begin * dimension.stride;
      to += (box[index].begin - (index == axis_ ? offset : 0)) * to_stride;
      to_stride *= index == axis_ ? size : dimension.extent;
    }
    nest.copy(to, from, traffic_ == Traffic::kStreamed);
  }
}

}  // namespace cleave::cpu
