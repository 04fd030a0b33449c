#include "cpu/row_walk.h"

#include <algorithm>
#include <cstring>

#include "base/checked.h"

namespace cleave::cpu {
namespace {

constexpr int64_t kTileBytes = 8192;
constexpr int64_t kBurstBytes = 1024;
constexpr int64_t kMostBurstRows = 128;

/// Writes bytes [begin, end) of a packed column, where either may fall inside a run.
void pack_bytes(const Gather& gather, std::byte* to, const std::byte* from, int64_t begin,
                int64_t end) {
  const int64_t width = gather.width;
  while (begin < end) {
    const int64_t run = begin / width;
    const int64_t within = begin % width;
    const int64_t whole_runs = within == 0 ? (end - begin) / width : 0;
    const int64_t bytes =
        whole_runs > 0 ? whole_runs * width : std::min(end - begin, width - within);
    const std::byte* const source = from + run * gather.stride + within;
    if (whole_runs > 0) {
      gather.pack(to + begin, source, whole_runs);
    } else {
      std::memcpy(to + begin, source, static_cast<size_t>(bytes));
    }
    begin += bytes;
  }
}

}  // namespace

RowWalk::RowWalk(const Layout& layout, int64_t row_stride, std::span<const int64_t> chosen)
    : rows_(layout.rows), row_stride_(row_stride) {
  const size_t count = chosen.empty() ? static_cast<size_t>(layout.pieces.count()) : chosen.size();
  columns_.reserve(count);
  for (size_t output = 0; output < count; ++output) {
    const int64_t piece = chosen.empty() ? static_cast<int64_t>(output) : chosen[output];
    const int64_t width = layout.run_bytes(piece);
    if (width == 0) continue;
    const bool repeats = !columns_.empty() && columns_.back().gather.width == width;
    columns_.push_back({repeats ? columns_.back().gather : Gather::choose(width, row_stride),
                        layout.run_offset(piece), row_bytes_, output});
    row_bytes_ += width;
  }
  const int64_t burst_rows =
      kBurstBytes * static_cast<int64_t>(columns_.size()) / std::max<int64_t>(row_bytes_, 1);
  tile_rows_ = std::max(kTileBytes / layout.row_bytes(), std::min(burst_rows, kMostBurstRows));
  tile_rows_ = std::clamp<int64_t>(tile_rows_, 1, rows_);
}

void RowWalk::copy(const std::byte* input, void* const* outputs, int64_t begin, int64_t end,
                   bool streaming) const {
  const int64_t tile_bytes = tile_rows_ * row_bytes_;
  // The rows before this one are wholly this task's, so it may scribble ahead on them.
  const int64_t own_rows = end == steps() ? rows_ : end / tile_bytes * tile_rows_;
  for (int64_t row = begin == 0 ? 0 : begin / tile_bytes * tile_rows_; row * row_bytes_ < end;
       row += tile_rows_) {
    const int64_t rows = std::min(tile_rows_, rows_ - row);
    const int64_t first = begin - row * row_bytes_;
    const int64_t last = end - row * row_bytes_;
    if (!streaming && first <= 0 && row < own_rows) {
      const std::byte* const tile = input + row * row_stride_;
      for (const Column& column : columns_) {
        column.gather.pack(
            static_cast<std::byte*>(outputs[column.output]) + row * column.gather.width,
            tile + column.offset, rows, own_rows - row - rows);
      }
      continue;
    }
    auto column = std::partition_point(columns_.begin(), columns_.end(), [&](const Column& c) {
      return (c.position + c.gather.width) * rows <= first;
    });
    for (; column != columns_.end() && column->position * rows < last; ++column) {
      const int64_t start = column->position * rows;
      const int64_t done = row * column->gather.width;
      copy_bytes(*column, input, outputs, done + std::max<int64_t>(first - start, 0),
                 done + std::min(last - start, rows * column->gather.width), streaming);
    }
  }
}

void RowWalk::copy_bytes(const Column& column, const std::byte* input, void* const* outputs,
                         int64_t begin, int64_t end, bool streaming) const {
  auto* const to = static_cast<std::byte*>(outputs[column.output]);
  const std::byte* const from = input + column.offset;
  if (!streaming) return pack_bytes(column.gather, to, from, begin, end);
  // Every border moves back to the start of its cache line, so that lines are written whole.
  const int64_t size = rows_ * column.gather.width;
  const auto border = [&](int64_t at) {
    const auto within = static_cast<int64_t>(reinterpret_cast<uintptr_t>(to + at) % kCacheLine);
    return at == size ? size : std::max<int64_t>(at - within, 0);
  };
  column.gather.stream(to, from, rows_, border(begin), border(end));
}

}  // namespace cleave::cpu
