#include "cpu/nest.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "cpu/gather.h"
#include "cpu/lookahead.h"

namespace cleave::cpu {
namespace {

constexpr int64_t kShortestLoop = 32;
constexpr int64_t kFewestTransposedRows = 4;
constexpr int64_t kShortestStream = 2048;
// So many lines stay in the first-level cache until their other bytes have had their turn.
constexpr int64_t kMostOpenLines = 256;
constexpr int64_t kFetchedAhead = 4 * kKiB;

}  // namespace

/// Runs the loops from `level` down to the third, around `copy_runs`.
template <typename CopyRuns>
void Nest::repeat(size_t level, std::byte* to, const std::byte* from,
                  const CopyRuns& copy_runs) const {
  if (level == 1) return copy_runs(to, from);
  const Loop loop = loops_[level];
  for (int64_t index = 0; index < loop.count; ++index) {
    repeat(level - 1, to + index * loop.to_stride, from + index * loop.from_stride, copy_runs);
  }
}

void Nest::copy(std::byte* to, const std::byte* from, bool streaming) {
  const int64_t width = loops_[0].count;
  if (depth_ == 1) loops_[depth_++] = {1, width, width};
  size_t across = 2;  // The loop whose runs are neighbours in the input, if there is one.
  while (across < depth_ && loops_[across].from_stride != width) ++across;
  if (across < depth_ && try_transposing(to, from, across)) return;

  if (loops_[1].count < kShortestLoop && width < kCacheLine) {
    std::swap(loops_[1], *std::max_element(&loops_[1], &loops_[depth_],
                                           [](Loop a, Loop b) { return a.count < b.count; }));
  }
  const Loop runs = loops_[1];
  if (runs.to_stride != width) {
    for (int64_t done = 0; done < runs.count; done += kMostOpenLines) {
      const int64_t count = std::min(runs.count - done, kMostOpenLines);
      repeat(depth_ - 1, to + done * runs.to_stride, from + done * runs.from_stride,
             [&](std::byte* place, const std::byte* source) {
               scatter(place, runs.to_stride, source, runs.from_stride, width, count);
             });
    }
    return;
  }
  if (across < depth_ && 2 * width <= Gather::kWidestShared && runs.count >= kShortestLoop) {
    return gather_neighbours(to, from, across);
  }
  const Gather gather = Gather::choose({&width, 1}, runs.from_stride);
  const int64_t bytes = width * runs.count;
  const Stretch upcoming = upcoming_stretch();
  repeat(depth_ - 1, to, from, [&](void* place, const std::byte* source) {
    for (int64_t at = upcoming.begin; at < upcoming.end; at += kCacheLine) prefetch(source, at);
    if (streaming && bytes >= kShortestStream) {
      gather.stream(&place, source, runs.count, 0, bytes);
    } else {
      gather.pack(&place, source, 0, runs.count);
    }
  });
}

/// The input of a later turn of the third loop, seen from this turn's. Empty unless each turn reads
/// every line of a short stretch, since the hardware then loses track at every jump.
Nest::Stretch Nest::upcoming_stretch() const {
  const Loop runs = loops_[1];
  const int64_t to_last = (runs.count - 1) * runs.from_stride;
  const int64_t bytes = std::abs(to_last) + loops_[0].count;
  const int64_t turns = kFetchedAhead / bytes + 1;
  const bool skips_lines = std::abs(runs.from_stride) - loops_[0].count >= kCacheLine;
  if (depth_ < 3 || skips_lines || bytes >= kPredictedRun || turns >= loops_[2].count) return {};
  const int64_t begin = turns * loops_[2].from_stride + std::min<int64_t>(to_last, 0);
  return {begin, begin + bytes + kCacheLine - 1};
}

/// Takes the loops that are contiguous in the output together, as the rows of one matrix.
bool Nest::try_transposing(std::byte* to, const std::byte* from, size_t across) {
  const int64_t width = loops_[0].count;
  const Loop columns = loops_[across];
  size_t past = 1;
  int64_t rows = 1;
  while (past < across && loops_[past].to_stride == rows * width) rows *= loops_[past++].count;
  // Few columns of long, evenly spaced rows are not worth a table of those rows.
  const bool is_tall = past == 2 && rows >= kShortestLoop;
  if (kStrip % width != 0 || rows < std::max(kStrip / width, kFewestTransposedRows) ||
      columns.count * width < (is_tall ? 2 * kCacheLine : kStrip)) {
    return false;
  }
  std::array<Loop, kMostDimensions> down;
  std::array<int64_t, kMostDimensions> index;
  for (size_t level = 1; level < past; ++level) {
    down[level] = loops_[level];
    loops_[level].count = 1;
    index[level] = 0;
  }
  loops_[across].count = 1;
  std::array<int64_t, kMostOpenLines + kStrip> offsets;
  for (int64_t done = 0, offset = 0; done < rows;) {
    const int64_t count = rows - done <= std::ssize(offsets) ? rows - done : kMostOpenLines;
    for (int64_t row = 0; row < count; ++row) {
      offsets[row] = offset;
      for (size_t level = 1; level < past; ++level) {
        offset += down[level].from_stride;
        if (++index[level] < down[level].count) break;
        offset -= std::exchange(index[level], 0) * down[level].from_stride;
      }
    }
    repeat(depth_ - 1, to + done * width, from, [&](std::byte* place, const std::byte* source) {
      transpose(place, columns.to_stride, source, std::span(offsets).first(count), width,
                columns.count);
    });
    done += count;
  }
  return true;
}

/// Gathers several of the runs of the loop `across` at once.
void Nest::gather_neighbours(std::byte* to, const std::byte* from, size_t across) {
  const Loop neighbours = loops_[across];
  loops_[across].count = 1;
  std::array<int64_t, Gather::kMostColumns> widths;
  widths.fill(loops_[0].count);
  const auto choose = [&](int64_t left) {
    return Gather::choose(std::span(widths).first(std::min<size_t>(left, widths.size())),
                          loops_[1].from_stride);
  };
  const Gather most = choose(neighbours.count);
  repeat(depth_ - 1, to, from, [&](std::byte* place, const std::byte* source) {
    for (int64_t done = 0; done < neighbours.count;) {
      const int64_t left = neighbours.count - done;
      const Gather gather = left < most.columns ? choose(left) : most;
      const std::byte* const first = source + done * neighbours.from_stride;
      std::array<void*, Gather::kMostColumns> places;
      for (size_t column = 0; column < gather.columns; ++column) {
        places[column] = place + done++ * neighbours.to_stride;
      }
      gather.pack(places.data(), first, 0, loops_[1].count);
    }
  });
}

}  // namespace cleave::cpu
