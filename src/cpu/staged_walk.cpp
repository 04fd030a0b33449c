#include "cpu/staged_walk.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/checked.h"
#include "cpu/nest.h"

namespace cleave::cpu {
namespace {

constexpr int64_t kTileRows = 64;  // More if they are short.
constexpr int64_t kStageBytes = kTileRows * 9 * kCacheLine;
constexpr int64_t kSpareBytes = kStageBytes / 4;  // For the rows that a gather reads ahead.
constexpr int64_t kWidestRun = kKiB;
// A direct copy pays for each piece, and for each run too where it reads along the rows.
constexpr int64_t kSmallPiece = 2 * kKiB;
constexpr int64_t kShortRun = 256;

int64_t widest_run(const Layout& layout) {
  int64_t widest = 0;
  for (int64_t piece = 0; piece < layout.pieces.count(); ++piece) {
    widest = std::max(widest, layout.run_bytes(piece));
  }
  return widest;
}

}  // namespace

bool StagedWalk::suits(const Layout& layout, const Collapsed& source) {
  const std::span dimensions = source.dimensions;
  if (dimensions[0].extent >= kStrip || layout.row_bytes() < kCacheLine) return false;
  const bool reads_along_rows =
      std::ranges::all_of(dimensions.subspan(source.axis + 1), [&](Dimension outer) {
        return std::abs(outer.stride) >= std::abs(dimensions[source.axis].stride);
      });
  const int64_t run = layout.row_bytes() / layout.pieces.count();
  return (run * layout.rows <= kSmallPiece || (reads_along_rows && run <= kShortRun)) &&
         widest_run(layout) <= kWidestRun;
}

StagedWalk::StagedWalk(const Layout& layout, Collapsed source, Traffic traffic)
    : source_(std::move(source)), traffic_(traffic), step_bytes_(layout.step_bytes) {
  std::vector<Dimension>& dimensions = source_.dimensions;
  if (dimensions.size() == source_.axis + 1) dimensions.push_back({1, 0});
  const Dimension down = dimensions[source_.axis + 1];
  const int64_t lines = std::max(kStageBytes / std::min(down.extent, kTileRows) / kCacheLine - 1,
                                 ceil_div(widest_run(layout), kCacheLine));
  // An odd number of lines spreads the rows over all sets of the cache.
  pitch_ = std::min(layout.row_bytes(), (lines | 1) * kCacheLine);
  tile_rows_ = kStageBytes / pitch_;
  if (tile_rows_ > kTileRows) tile_rows_ -= tile_rows_ % kTileRows;
  bands_ = bands_of(layout, pitch_, Traffic::kCached);
  panels_.push_back(0);
  for (size_t band = 0; band < bands_.size(); ++band) {
    if (bands_[band].end() - bands_[panels_.back()].position > pitch_) panels_.push_back(band);
  }
  tiles_ = layout.rows / down.extent * ceil_div(down.extent, tile_rows_) * std::ssize(panels_);
  panels_.push_back(bands_.size());
}

void StagedWalk::copy(const std::byte* input, void* const* outputs, int64_t begin,
                      int64_t end) const {
  for (int64_t tile = begin; tile < end; ++tile) copy_tile(input, outputs, tile, end);
}

/// The tiles before `end` are this task's, so it may scribble ahead on them.
void StagedWalk::copy_tile(const std::byte* input, void* const* outputs, int64_t tile,
                           int64_t end) const {
  const std::span dimensions = source_.dimensions;
  const Dimension along = dimensions[source_.axis];
  const Dimension down = dimensions[source_.axis + 1];
  const int64_t panels = std::ssize(panels_) - 1;
  const int64_t tiers = ceil_div(down.extent, tile_rows_);
  const auto panel = static_cast<size_t>(tile % panels);
  const int64_t top = tile / panels % tiers * tile_rows_;
  const int64_t rows = std::min(tile_rows_, down.extent - top);
  const int64_t own_rows_below =
      tile + panels < end ? std::min(tile_rows_, down.extent - top - rows) : 0;
  const int64_t spare = std::min(own_rows_below, kSpareBytes / pitch_);
  const auto bands = std::span(bands_).first(panels_[panel + 1]).subspan(panels_[panel]);
  const int64_t left = bands.front().position;

  int64_t outer = tile / (panels * tiers);
  const int64_t row = outer * down.extent + top;
  const std::byte* from = input + (top * down.stride + left / step_bytes_ * along.stride);
  for (const Dimension& dimension : dimensions.subspan(source_.axis + 2)) {
    from += outer % dimension.extent * dimension.stride;
    outer /= dimension.extent;
  }
  Nest nest;
  int64_t to_stride = 1;
  for (const Dimension& dimension : dimensions.first(source_.axis)) {
    nest.wrap(dimension.extent, dimension.stride, to_stride);
    to_stride *= dimension.extent;
  }
  nest.wrap((bands.back().end() - left) / step_bytes_, along.stride, step_bytes_);
  nest.wrap(rows, down.stride, pitch_);
  alignas(kCacheLine) std::byte stage[kStageBytes + kSpareBytes];
  nest.copy(stage, from, false);

  for (const Band& band : bands) {
    if (traffic_ != Traffic::kCached && &band != &bands.back()) {
      (&band + 1)->prefetch_outputs(outputs, row, rows);
    }
    std::array<void*, Gather::kMostColumns> places;
    for (size_t column = 0; column < band.gather.columns; ++column) {
      places[column] = static_cast<std::byte*>(outputs[band.output + column]) +
                       row * band.gather.width_of(column);
    }
    band.gather.pack(places.data(), stage + (band.position - left), 0, rows, spare);
  }
}

}  // namespace cleave::cpu
