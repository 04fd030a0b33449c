// Packs many narrow runs at once: load a window of several rows, pick one column's bytes out of it
// with a table lookup, store them. The table follows from the widths, so any layout works. This
// pays only where a lookup spans two whole vectors.
//
// Short rows are loaded as they lie. Of long rows, the window takes one part each.
#if defined(CLEAVE_CPU_SHUFFLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_SHUFFLE_INL_H
#undef CLEAVE_CPU_SHUFFLE_INL_H
#else
#define CLEAVE_CPU_SHUFFLE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <span>

#include "base/checked.h"
#include "cpu/copy-inl.h"
#include "cpu/gather.h"

#if CLEAVE_HAS_WIDE_LOOKUP
HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

constexpr int64_t kVector = 64;
constexpr int64_t kWindow = 2 * kVector;
constexpr int64_t kLongestWholeRow = 24;
constexpr int64_t kRowPart = Gather::kWidestShared;
constexpr int64_t kWindowsAtOnce = 4;

using Bytes = hn::FixedTag<uint8_t, kVector>;
using Vector = hn::Vec<Bytes>;

/// For one width: which row each packed byte comes from, and where in the run it is.
struct Origins {
  uint8_t row[kVector];
  uint8_t offset[kVector];
};

constexpr auto kOriginsByWidth = [] {
  std::array<Origins, kVector / 2 + 1> table{};
  for (size_t width = 1; width < table.size(); ++width) {
    for (size_t at = 0; at < kVector; ++at) {
      table[width].row[at] = static_cast<uint8_t>(at / width);
      table[width].offset[at] = static_cast<uint8_t>(at % width);
    }
  }
  return table;
}();

/// For runs that lie `pitch` bytes apart in a window, the first of them at `start`.
HWY_INLINE Vector positions_of(int64_t start, int64_t width, int64_t pitch) {
  const Bytes d;
  const hn::Repartition<uint16_t, Bytes> pairs;  // A product that is used fits in its own byte.
  const Origins& origins = kOriginsByWidth[static_cast<size_t>(width)];
  const Vector distance =
      hn::BitCast(d, hn::Mul(hn::BitCast(pairs, hn::LoadU(d, origins.row)),
                             hn::Set(pairs, static_cast<uint16_t>(std::abs(pitch)))));
  const Vector in_first_row =
      hn::Add(hn::LoadU(d, origins.offset), hn::Set(d, static_cast<uint8_t>(start)));
  return pitch > 0 ? hn::Add(in_first_row, distance) : hn::Sub(in_first_row, distance);
}

template <size_t kBytes, typename V>
HWY_INLINE void store_first(V bytes, std::byte* to) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == kBytes) {
    hn::StoreU(bytes, hn::DFromV<V>(), reinterpret_cast<uint8_t*>(to));
  } else {
    store_first<kBytes>(hn::LowerHalf(bytes), to);
  }
}

/// A window takes kPart bytes from each place. Each store of kStored bytes may end in bytes that
/// the next one overwrites.
template <int64_t kPart, size_t kStored>
void pack_by_shuffles(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                      int64_t count, int64_t spare) {
  const size_t columns = gather.columns;
  const int64_t stride = gather.stride;
  const int64_t step = kPart == kWindow ? gather.rows_per_load : kWindow / kPart;
  // What is loaded beyond the runs must lie towards the later rows, which are known to exist.
  const int64_t lead = stride > 0 ? 0 : kPart - gather.width;
  Vector positions[Gather::kMostColumns];
  struct Column {
    std::byte* output;
    int64_t width;
  } column_at[Gather::kMostColumns];
  for (size_t index = 0, start = lead; index < columns; start += gather.widths[index++]) {
    const int64_t width = gather.widths[index];
    positions[index] =
        positions_of(static_cast<int64_t>(start), width, kPart == kWindow ? stride : kPart);
    column_at[index].output = static_cast<std::byte*>(to[index]);
    column_at[index].width = width;
  }

  const int64_t end = row + count;
  const int64_t stop = std::min(end, end + spare - gather.rows_overrun);
  const auto shuffle = [&](auto at_once, int64_t limit) HWY_ATTR {
    for (; row + (at_once - 1) * step < limit; row += at_once * step) {
      Vector low[at_once], high[at_once];
      for (int64_t index = 0; index < at_once; ++index) {
        constexpr int64_t kLoad = std::min(kPart, kVector);
        const std::byte* const first = from + ((row + index * step) * stride - lead);
        const auto place_of = [&](int64_t part) {
          return first + part * (kPart == kWindow ? kVector : stride);
        };
        low[index] = load_parts<kVector, kLoad>(place_of);
        high[index] = load_parts<kVector, kLoad>(place_of, kVector / kLoad);
      }
      for (size_t index = 0; index < columns; ++index) {
        const Vector picked = positions[index];
        const int64_t width = column_at[index].width;
        std::byte* const place = column_at[index].output + row * width;
        for (int64_t window = 0; window < at_once; ++window) {
          const Vector runs{
              _mm512_permutex2var_epi8(low[window].raw, picked.raw, high[window].raw)};
          store_first<kStored>(runs, place + window * step * width);
        }
      }
    }
  };
  constexpr std::integral_constant<int64_t, 1> kOne;
  if (kPart == kWindow && row < stop) {
    // A short first step aligns the first output's stores, and usually the others' with them.
    const int64_t width = column_at[0].width;
    const int64_t skew = offset_in_line(column_at[0].output + row * width) % kStored / width;
    shuffle(kOne, row + 1);
    if (skew < step) row -= skew;
  }
  shuffle(std::integral_constant<int64_t, kWindowsAtOnce>{}, stop);
  shuffle(kOne, stop);
  if (row < end) pack_columns_exactly(gather, to, from, row, end);
}

/// The narrowest store that holds the runs straddles the fewest lines.
template <int64_t kPart>
Gather::Routine shuffle_storing(int64_t bytes) {
  if (bytes > kVector / 2) return pack_by_shuffles<kPart, kVector>;
  if (bytes > kVector / 4) return pack_by_shuffles<kPart, kVector / 2>;
  return pack_by_shuffles<kPart, kVector / 4>;
}

/// Sets `gather` up for shuffles, if one would move enough runs to pay.
inline bool choose_shuffle(Gather& gather, std::span<const int64_t> widths, Traffic traffic) {
  const int64_t distance = std::abs(gather.stride);
  if (distance == 0) return false;
  const bool is_whole = distance <= kLongestWholeRow;
  const int64_t part = is_whole ? kWindow : kRowPart;
  size_t columns = 0;
  int64_t total = 0;
  for (const int64_t width : widths) {
    if (total + width > kRowPart || (!is_whole && width > kRowPart / 2)) break;
    total += width;
    ++columns;
  }
  if (columns < (is_whole ? 1 : 2)) return false;
  const auto [narrowest, widest] = std::ranges::minmax(widths.first(columns));
  const bool is_even = narrowest == widest && std::has_single_bit<uint32_t>(widest);
  int64_t rows =
      is_whole ? std::min((kWindow - total) / distance + 1, kVector / widest) : kWindow / part;
  // Stores that straddle cache lines cost more than the rows that are given up to avoid them.
  if (is_even) rows = std::bit_floor<uint32_t>(rows);
  // A transpose that wastes nothing is faster from memory, though not from cache. It also stores
  // more at a time of many tiny columns.
  const bool fills_strips = is_even && total == distance && kStrip % total == 0;
  const int64_t mean_store = rows * total / static_cast<int64_t>(columns);
  const bool transposes_better =
      (fills_strips && traffic == Traffic::kStreamed) ||
      (columns >= 8 && mean_store <= (is_even ? kStrip : kStrip / 2 - 1));
  if (rows < 3 || transposes_better) return false;

  const auto stored = std::max<int64_t>(kVector / 4, std::bit_ceil<uint32_t>(rows * widest));
  const int64_t rows_loaded = ceil_div(part - total, distance) + (is_whole ? 1 : rows);
  gather.take(widths.first(columns));
  gather.routine = is_whole ? shuffle_storing<kWindow>(stored) : shuffle_storing<kRowPart>(stored);
  gather.rows_per_load = static_cast<uint8_t>(rows);
  gather.rows_overrun =
      static_cast<uint8_t>(std::max(rows_loaded, ceil_div(stored, narrowest)) - 1);
  return true;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
