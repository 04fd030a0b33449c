#include "cpu/row_walk.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

namespace cleave::cpu {
namespace {

// A tile has enough rows to give each output a burst of writes, as long as the lines that its
// columns have in common stay in cache. Short rows come in a few pages at a time.
constexpr int64_t kBurstBytes = 8 * kKiB;
constexpr int64_t kMostBurstRows = 256;
constexpr int64_t kLeastTileBytes = 4 * kKiB;
constexpr int64_t kShuffledRows = 64;
constexpr int64_t kPanelBytes = 64 * kKiB;
constexpr int64_t kShortestPanelRow = 2 * kKiB;
constexpr int64_t kFewestSharedRows = 12;

/// Between these widths, joining runs into whole lines costs more than bypassing the caches saves.
bool streams_well(const Gather& gather) {
  return gather.width <= Gather::kWidestShared || gather.width >= 4 * kCacheLine;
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

RowWalk::RowWalk(const Layout& layout, int64_t row_stride, std::span<const int64_t> chosen)
    : rows_(layout.rows), row_stride_(row_stride) {
  add_bands(layout, chosen);
  const int64_t burst_rows = kBurstBytes * layout.pieces.count() / layout.row_bytes();
  tile_rows_ = std::max(kLeastTileBytes / layout.row_bytes(), std::min(burst_rows, kMostBurstRows));
  if (tile_rows_ > kShuffledRows) tile_rows_ -= tile_rows_ % kShuffledRows;
  tile_rows_ = bands_.size() == 1 ? rows_ : std::clamp<int64_t>(tile_rows_, 1, rows_);
  is_zigzag_ = tile_rows_ > 1 && bands_.size() > 1 && row_bytes_ == layout.row_bytes() &&
               (row_stride == row_bytes_ || row_bytes_ >= kCacheLine);
}

void RowWalk::add_bands(const Layout& layout, std::span<const int64_t> chosen) {
  const size_t count = chosen.empty() ? static_cast<size_t>(layout.pieces.count()) : chosen.size();
  const auto piece_of = [&](size_t output) {
    return chosen.empty() ? static_cast<int64_t>(output) : chosen[output];
  };
  bands_.reserve(count);
  for (size_t output = 0; output < count;) {
    const int64_t piece = piece_of(output);
    std::array<int64_t, Gather::kMostColumns> widths;
    size_t offered = 0;
    for (int64_t next = piece, sum = 0; next == piece_of(output + offered); ++next) {
      const int64_t width = layout.run_bytes(next);
      if (width == 0) break;
      widths[offered++] = width;
      sum += width;
      if (offered == widths.size() || output + offered == count || sum >= Gather::kWidestShared ||
          rows_ < kFewestSharedRows) {
        break;
      }
    }
    if (offered == 0) {
      ++output;
      continue;
    }
    const Band& band = bands_.emplace_back(std::span(widths).first(offered), row_stride_,
                                           layout.run_offset(piece), row_bytes_, output);
    row_bytes_ += band.gather.width;
    output += band.gather.columns;
  }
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

void RowWalk::copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end,
                   bool streaming) const {
  const int64_t tile_bytes = tile_rows_ * row_bytes_;
  // The rows before this one are wholly this task's, so it may scribble ahead on them.
  const int64_t own_rows = end == steps() ? rows_ : end / tile_bytes * tile_rows_;
  int64_t row = begin == 0 ? 0 : begin / tile_bytes * tile_rows_;
  std::optional<Lookahead> lookahead;
  if (streaming && is_zigzag_) lookahead = lookahead_from(input, row, begin - row * row_bytes_);
  for (; row * row_bytes_ < end; row += tile_rows_) {
    const int64_t rows = std::min(tile_rows_, rows_ - row);
    const int64_t first = begin - row * row_bytes_;
    const int64_t last = end - row * row_bytes_;
    const int64_t spare = std::max<int64_t>(own_rows - row - rows, 0);
    auto band = bands_.begin();
    if (first > 0) {
      band = std::partition_point(band, bands_.end(), [&](const Band& earlier) {
        return (earlier.position + earlier.gather.width) * rows <= first;
      });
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
      if (streaming && streams_well(gather)) {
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
