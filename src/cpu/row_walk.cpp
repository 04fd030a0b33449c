#include "cpu/row_walk.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

namespace cleave::cpu {
namespace {

// A tile has enough rows to give each output a burst of writes. Where memory is the limit, shorter
// bursts let its reads overlap its writes. Short rows come in a few pages at a time.
constexpr int64_t kCachedBurstBytes = 8 * kKiB;
constexpr int64_t kUncachedBurstBytes = 2 * kKiB;
constexpr int64_t kMostBurstRows = 256;
constexpr int64_t kLeastTileBytes = 4 * kKiB;
constexpr int64_t kShuffledRows = 64;
constexpr int64_t kPanelBytes = 32 * kKiB;
constexpr int64_t kShortestPanelRow = kKiB;
// In a longer row, the hardware's prefetching soon makes up for a gap.
constexpr int64_t kLongestFetchedRow = 128 * kKiB;
// Lines this far apart compete for the few ways of one set of the first-level cache.
constexpr int64_t kSetPeriod = 4 * kKiB;
constexpr int64_t kWays = 8;

int64_t tile_rows_for(const Layout& layout, int64_t row_stride, Traffic traffic) {
  const bool is_cached = traffic == Traffic::kCached;
  const int64_t burst_rows = (is_cached ? kCachedBurstBytes : kUncachedBurstBytes) *
                             layout.pieces.count() / layout.row_bytes();
  // The lines that neighbouring bands have in common should stay in cache, unless too few can.
  const int64_t cached_rows = kWays * kSetPeriod / std::gcd(row_stride, kSetPeriod);
  const int64_t most_rows = std::clamp<int64_t>(cached_rows, is_cached ? 16 : 32, kMostBurstRows);
  const int64_t rows =
      std::max(kLeastTileBytes / layout.row_bytes(), std::min(burst_rows, most_rows));
  return std::clamp<int64_t>(rows > kShuffledRows ? rows - rows % kShuffledRows : rows, 1,
                             layout.rows);
}

/// Packs a part of a band. `begin` and `end` count bytes, and cut inside a row if it is one run.
void pack_part(const Gather& gather, void* const* to, const std::byte* from, int64_t begin,
               int64_t end) {
  const int64_t width = gather.width;
  if (gather.columns > 1) return gather.pack(to, from, begin / width, end / width - begin / width);
  while (begin < end) {
    const int64_t row = begin / width;
    const int64_t within = begin % width;
    const int64_t whole_rows = within == 0 ? (end - begin) / width : 0;
    if (whole_rows > 0) {
      gather.pack(to, from, row, whole_rows);
      begin += whole_rows * width;
    } else {
      const int64_t bytes = std::min(end - begin, width - within);
      std::memcpy(static_cast<std::byte*>(*to) + begin, from + row * gather.stride + within,
                  static_cast<size_t>(bytes));
      begin += bytes;
    }
  }
}

}  // namespace

RowWalk::RowWalk(const Layout& layout, int64_t row_stride, Traffic traffic,
                 std::span<const int64_t> chosen)
    : bands_(bands_of(layout, row_stride, traffic, chosen)),
      traffic_(traffic),
      rows_(layout.rows),
      row_stride_(row_stride),
      row_bytes_(bands_.back().end()) {
  const bool is_predicted = bands_.size() == 1 || row_bytes_ >= kPredictedRun * std::ssize(bands_);
  if (traffic_ == Traffic::kPrefetched && is_predicted) traffic_ = Traffic::kCached;
  tile_rows_ = bands_.size() == 1 ? rows_ : tile_rows_for(layout, row_stride, traffic_);
  // The hardware loses track if a tile is read down its columns, or at each gap between rows.
  const bool has_gaps = row_stride != row_bytes_;
  const bool jumps = tile_rows_ > 1 || (has_gaps && row_bytes_ <= kLongestFetchedRow);
  const bool uses_its_lines =
      row_bytes_ == layout.row_bytes() && (!has_gaps || row_bytes_ >= kCacheLine);
  looks_ahead_ = jumps && uses_its_lines && bands_.size() > 1 && traffic_ != Traffic::kCached;
}

/// For a task that starts at step `step` of the tile at `row`.
Lookahead RowWalk::lookahead_from(const std::byte* input, int64_t row, int64_t step) const {
  const int64_t panel_bytes =
      std::min(std::max(kPanelBytes / tile_rows_, kShortestPanelRow), row_bytes_);
  Lookahead lookahead = panel_bytes == row_bytes_ && row_stride_ == row_bytes_
                            ? Lookahead({1, 0, steps(), 1, steps()}, input, 0, row * row_bytes_)
                            : Lookahead({rows_, row_stride_, row_bytes_, tile_rows_, panel_bytes},
                                        input, row, step / std::min(tile_rows_, rows_ - row));
  lookahead.advance(tile_rows_ * panel_bytes);
  return lookahead;
}

void RowWalk::copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end) const {
  const int64_t tile_bytes = tile_rows_ * row_bytes_;
  // The rows before this one are wholly this task's, so it may scribble ahead on them.
  const int64_t own_rows = end == steps() ? rows_ : end / tile_bytes * tile_rows_;
  int64_t row = begin == 0 ? 0 : begin / tile_bytes * tile_rows_;
  std::optional<Lookahead> lookahead;
  if (looks_ahead_) lookahead = lookahead_from(input, row, begin - row * row_bytes_);
  for (; row * row_bytes_ < end; row += tile_rows_) {
    const int64_t rows = std::min(tile_rows_, rows_ - row);
    const int64_t first = begin - row * row_bytes_;
    const int64_t last = end - row * row_bytes_;
    const int64_t spare = std::max<int64_t>(own_rows - row - rows, 0);
    auto band = bands_.begin();
    if (first > 0) {
      band = std::partition_point(
          band, bands_.end(), [&](const Band& earlier) { return earlier.end() * rows <= first; });
    }
    for (; band != bands_.end() && band->position * rows < last; ++band) {
      const Gather& gather = band->gather;
      void* const* const to = outputs + band->output;
      const std::byte* const from = input + band->offset;
      const int64_t size = rows * gather.width;
      const int64_t low = std::max<int64_t>(first - band->position * rows, 0);
      const int64_t high = std::min(last - band->position * rows, size);
      const int64_t done = row * gather.width;
      if (lookahead) lookahead->advance(high - low);
      if (traffic_ == Traffic::kPrefetched) {
        const bool is_last = band + 1 == bands_.end();
        const int64_t top = is_last ? row + rows : row;
        (is_last ? bands_.front() : band[1])
            .prefetch_outputs(outputs, top, std::min(rows, rows_ - top));
      }
      if (traffic_ == Traffic::kStreamed) {
        gather.stream(to, from, rows_, done + low, done + high);
      } else if (high - low == size) {
        gather.pack(to, from, row, rows, spare);
      } else {
        pack_part(gather, to, from, done + low, done + high);
      }
    }
  }
}

}  // namespace cleave::cpu
