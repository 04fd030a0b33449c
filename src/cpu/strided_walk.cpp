#include "cpu/strided_walk.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/checked.h"
#include "cpu/gather.h"

namespace cleave::cpu {
namespace {

// A tile fits the second-level cache, and there are enough of them to share among threads.
constexpr int64_t kLargestTile = 512 * kKiB;
constexpr int64_t kSmallestTile = 64 * kKiB;
constexpr int64_t kFewestTiles = 4;
constexpr int64_t kShortestLoop = 32;
constexpr int64_t kShortestStream = 2048;
// Apart from the element and the axis, a dimension has an extent of 2 or more, and the size fits.
constexpr size_t kMostDimensions = 66;

/// A copy of one box of elements, as nested loops, innermost first.
class Nest {
 public:
  Nest() { loops_[0] = loops_[1] = {1, 1, 1}; }

  /// Adds the next loop outwards. Those over contiguous bytes merge into the first.
  void wrap(int64_t count, int64_t from_stride, int64_t to_stride) {
    if (count == 1) return;
    Loop& inner = loops_[depth_ - 1];
    if (from_stride == inner.count * inner.from_stride &&
        to_stride == inner.count * inner.to_stride) {
      inner.count *= count;
    } else {
      loops_[depth_++] = {count, from_stride, to_stride};
    }
  }

  void copy(std::byte* to, const std::byte* from, bool streaming) {
    const int64_t width = loops_[0].count;
    if (depth_ == 1) loops_[depth_++] = {1, width, width};
    if (loops_[1].count < kShortestLoop && width < kCacheLine) {
      std::swap(loops_[1], *std::max_element(&loops_[1], &loops_[depth_],
                                             [](Loop a, Loop b) { return a.count < b.count; }));
    }
    const Loop runs = loops_[1];
    if (runs.to_stride != width) {
      return repeat(depth_ - 1, to, from, [&](std::byte* place, const std::byte* source) {
        scatter(place, runs.to_stride, source, runs.from_stride, width, runs.count);
      });
    }
    if (2 * width <= Gather::kWidestShared && runs.count >= kShortestLoop) {
      const auto across = std::find_if(&loops_[2], &loops_[depth_],
                                       [&](Loop loop) { return loop.from_stride == width; });
      if (across != &loops_[depth_]) return transpose(to, from, *across);
    }
    const Gather gather = Gather::choose({&width, 1}, runs.from_stride);
    const int64_t bytes = width * runs.count;
    repeat(depth_ - 1, to, from, [&](void* place, const std::byte* source) {
      if (streaming && bytes >= kShortestStream) {
        gather.stream(&place, source, runs.count, 0, bytes);
      } else {
        gather.pack(&place, source, 0, runs.count);
      }
    });
  }

 private:
  struct Loop {
    int64_t count, from_stride, to_stride;
  };

  /// For a loop whose runs are neighbours in the input, so that several can be gathered at once.
  void transpose(std::byte* to, const std::byte* from, Loop& neighbours) {
    const Loop across = neighbours;
    neighbours.count = 1;
    std::array<int64_t, Gather::kMostColumns> widths;
    widths.fill(loops_[0].count);
    const auto choose = [&](int64_t left) {
      return Gather::choose(std::span(widths).first(std::min<size_t>(left, widths.size())),
                            loops_[1].from_stride);
    };
    const Gather most = choose(across.count);
    repeat(depth_ - 1, to, from, [&](std::byte* place, const std::byte* source) {
      for (int64_t done = 0; done < across.count;) {
        const int64_t left = across.count - done;
        const Gather gather = left < most.columns ? choose(left) : most;
        const std::byte* const first = source + done * across.from_stride;
        std::array<void*, Gather::kMostColumns> places;
        for (size_t column = 0; column < gather.columns; ++column) {
          places[column] = place + done++ * across.to_stride;
        }
        gather.pack(places.data(), first, 0, loops_[1].count);
      }
    });
  }

  /// Runs the loops from `level` down to the third, around `copy_runs`.
  template <typename CopyRuns>
  void repeat(size_t level, std::byte* to, const std::byte* from, const CopyRuns& copy_runs) const {
    if (level == 1) return copy_runs(to, from);
    const Loop loop = loops_[level];
    for (int64_t index = 0; index < loop.count; ++index) {
      repeat(level - 1, to + index * loop.to_stride, from + index * loop.from_stride, copy_runs);
    }
  }

  std::array<Loop, kMostDimensions> loops_;
  size_t depth_ = 1;
};

}  // namespace

std::optional<int64_t> row_stride_of(const Layout& layout, size_t axis, const Source& source) {
  if (source.strides.empty()) return layout.row_bytes();
  std::optional<int64_t> row_stride;
  int64_t expected = source.element_bytes;
  for (size_t index = source.shape.size(); index-- > 0;) {
    if (source.shape[index] == 1) continue;
    if (index < axis && !row_stride) row_stride = expected = source.strides[index];
    if (source.strides[index] != expected) return std::nullopt;
    expected *= source.shape[index];
  }
  return row_stride.value_or(layout.row_bytes());
}

StridedWalk::StridedWalk(const Layout& layout, size_t axis, const Source& source)
    : pieces_(layout.pieces) {
  dimensions_.reserve(source.shape.size() + 1);
  dimensions_.push_back({source.element_bytes, 1});
  for (size_t index = source.shape.size(); index-- > 0;) {
    const int64_t extent = source.shape[index];
    const int64_t stride = extent == 1 ? 0 : source.strides[index];
    Dimension& inner = dimensions_.back();
    const bool follows_axis = axis_ != 0 && axis_ + 1 == dimensions_.size();
    if (index == axis) {
      axis_ = dimensions_.size();
      dimensions_.push_back({extent, stride});
    } else if (!follows_axis && stride == inner.extent * inner.stride) {
      inner.extent *= extent;
    } else if (extent != 1) {
      dimensions_.push_back({extent, stride});
    }
  }
  if (layout.total_bytes() <= kSmallestTile) {
    for (Dimension& dimension : dimensions_) dimension.tile = dimension.extent;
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
    Dimension* ends_in = nullptr;  // Null if it cannot grow.
    int64_t limit = 0;
  };
  const auto stretch = [&](std::span<const size_t> order, int64_t axis_extent) {
    int64_t bytes = 1;
    for (const size_t index : order) {
      Dimension& dimension = dimensions_[index];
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
  for (const Dimension& dimension : dimensions_) {
    tiles_ *= ceil_div(dimension.extent, dimension.tile);
  }
}

void StridedWalk::copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end,
                       bool streaming) const {
  for (int64_t tile = begin; tile < end; ++tile) copy_tile(input, outputs, tile, streaming);
}

void StridedWalk::copy_tile(const std::byte* input, void* const* outputs, int64_t tile,
                            bool streaming) const {
  struct Interval {
    int64_t begin, end;
  };
  std::array<Interval, kMostDimensions> box;
  for (size_t index = 0; index < dimensions_.size(); ++index) {
    const Dimension& dimension = dimensions_[index];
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
      const Dimension& dimension = dimensions_[index];
      nest.wrap(box[index].end - box[index].begin, dimension.stride, to_stride);
      from += box[index].begin * dimension.stride;
      to += (box[index].begin - (index == axis_ ? offset : 0)) * to_stride;
      to_stride *= index == axis_ ? size : dimension.extent;
    }
    nest.copy(to, from, streaming);
  }
}

}  // namespace cleave::cpu
