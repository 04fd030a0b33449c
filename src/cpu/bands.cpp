#include "cpu/bands.h"

#include <array>
#include <utility>

#include "cpu/lookahead.h"

namespace cleave::cpu {
namespace {

// With fewer rows, setting up a gather of several columns takes longer than it saves.
constexpr int64_t kFewestSharedRows = 16;

}  // namespace

void Band::prefetch_outputs(void* const* outputs, int64_t row, int64_t count) const {
  if (gather.width >= kPredictedRun) return;
  for (size_t column = 0; column < gather.columns; ++column) {
    const int64_t width = gather.width_of(column);
    const auto* const place = static_cast<std::byte*>(outputs[output + column]) + row * width;
    for (int64_t at = 0; at < count * width; at += kCacheLine) prefetch(place + at);
  }
}

std::vector<Band> bands_of(const Layout& layout, int64_t stride, Traffic traffic,
                           std::span<const int64_t> chosen) {
  const size_t count = chosen.empty() ? static_cast<size_t>(layout.pieces.count()) : chosen.size();
  const auto piece_of = [&](size_t output) {
    return chosen.empty() ? static_cast<int64_t>(output) : chosen[output];
  };
  const size_t most_columns = layout.rows < kFewestSharedRows ? 1 : Gather::kMostColumns;
  std::vector<Band> bands;
  bands.reserve(count);
  int64_t position = 0;
  // A gather is offered the next few neighbours. The same offer as before gets the same gather.
  std::array<int64_t, Gather::kMostColumns> widths{};
  size_t offered = 0;
  for (size_t output = 0; output < count;) {
    const int64_t piece = piece_of(output);
    const size_t offered_before = std::exchange(offered, 0);
    bool is_same = true;
    for (int64_t next = piece, sum = 0; next == piece_of(output + offered); ++next) {
      const int64_t width = layout.run_bytes(next);
      if (width == 0) break;
      is_same &= std::exchange(widths[offered++], width) == width;
      sum += width;
      if (offered == most_columns || output + offered == count || sum >= Gather::kWidestShared) {
        break;
      }
    }
    if (offered == 0) {
      ++output;
      continue;
    }
    const Band* const twin = is_same && offered == offered_before ? &bands.back() : nullptr;
    const auto make_gather = [&] {
      return twin ? twin->gather
                  : Gather::choose(std::span(widths).first(offered), stride, traffic);
    };
    const Band& band = bands.emplace_back(make_gather, layout.run_offset(piece), position, output);
    position = band.end();
    output += band.gather.columns;
  }
  return bands;
}

}  // namespace cleave::cpu
