// Packs many narrow runs at once: load a window of several rows, pick one column's bytes out of it
// with a table lookup, store them. The table follows from the widths, so any layout works.
//
// Short rows are loaded as they lie. Of long rows, the window takes one strip each.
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

#undef CLEAVE_HAS_WIDE_LOOKUP
#define CLEAVE_HAS_WIDE_LOOKUP (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

#if CLEAVE_HAS_FIXED_VECTORS
HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

constexpr int64_t kVector = CLEAVE_HAS_WIDE_LOOKUP ? 64 : 16;
constexpr int64_t kStrip = CLEAVE_HAS_WIDE_LOOKUP ? 16 : 8;
constexpr int64_t kLongestWholeRow = CLEAVE_HAS_WIDE_LOOKUP ? 24 : 8;
constexpr int64_t kWindow = 2 * kVector;
constexpr int64_t kWindowsAtOnce = 4;

using Bytes = hn::FixedTag<uint8_t, kVector>;
using Vector = hn::Vec<Bytes>;

// GCC compiles an implicit constructor for the base target, which cannot make a NEON vector.
struct Window {
  HWY_INLINE Window() {}
  HWY_INLINE Window(Vector first, Vector second) : low(first), high(second) {}

  Vector low, high;
};

// A Picker picks the bytes at given positions out of windows.
#if CLEAVE_HAS_WIDE_LOOKUP

using Picker = Vector;

HWY_INLINE Picker picker_at(Vector positions) { return positions; }

HWY_INLINE Vector pick(const Window& window, Picker picker) {
  // Highway 1.0 has no lookup of bytes across a whole vector.
  return {_mm512_permutex2var_epi8(window.low.raw, picker.raw, window.high.raw)};
}

#else

using Picker = Window;

HWY_INLINE Picker picker_at(Vector positions) {
  const Bytes d;
  const auto is_high = hn::TestBit(positions, hn::Set(d, kVector));
  const Vector within = hn::And(positions, hn::Set(d, kVector - 1));
  const Vector none = hn::Set(d, 0x80);
  return {hn::IfThenElse(is_high, none, within), hn::IfThenElse(is_high, within, none)};
}

HWY_INLINE Vector pick(const Window& window, const Picker& picker) {
  return hn::Or(hn::TableLookupBytesOr0(window.low, picker.low),
                hn::TableLookupBytesOr0(window.high, picker.high));
}

#endif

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
HWY_INLINE Picker picker_for(int64_t start, int64_t width, int64_t pitch) {
  const Bytes d;
  const hn::Repartition<uint16_t, Bytes> pairs;  // A product that is used fits in its own byte.
  const Origins& origins = kOriginsByWidth[static_cast<size_t>(width)];
  const Vector distance =
      hn::BitCast(d, hn::Mul(hn::BitCast(pairs, hn::LoadU(d, origins.row)),
                             hn::Set(pairs, static_cast<uint16_t>(std::abs(pitch)))));
  const Vector in_first_row =
      hn::Add(hn::LoadU(d, origins.offset), hn::Set(d, static_cast<uint8_t>(start)));
  return picker_at(pitch > 0 ? hn::Add(in_first_row, distance) : hn::Sub(in_first_row, distance));
}

template <size_t kBytes, typename V>
HWY_INLINE void store_first(V bytes, std::byte* to) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == kBytes) {
    hn::StoreU(bytes, hn::DFromV<V>(), reinterpret_cast<uint8_t*>(to));
  } else {
    store_first<kBytes>(hn::LowerHalf(bytes), to);
  }
}

/// Each store of kStored bytes may end in bytes that the next one overwrites.
template <bool kByStrips, size_t kStored>
void pack_by_shuffles(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                      int64_t count, int64_t spare) {
  const size_t columns = gather.columns;
  const int64_t stride = gather.stride;
  const int64_t step = kByStrips ? kWindow / kStrip : gather.rows_per_shuffle;
  // What is loaded beyond the runs must lie towards the later rows, which are known to exist.
  const int64_t lead = stride > 0 ? 0 : (kByStrips ? kStrip : kWindow) - gather.width;
  Picker pickers[Gather::kMostColumns];
  struct Column {
    std::byte* output;
    int64_t width;
  } column_at[Gather::kMostColumns];
  for (size_t index = 0; index < columns; ++index) {
    const int64_t width = gather.starts[index + 1] - gather.starts[index];
    pickers[index] = picker_for(lead + gather.starts[index], width, kByStrips ? kStrip : stride);
    column_at[index].output = static_cast<std::byte*>(to[index]);
    column_at[index].width = width;
  }

  const int64_t end = row + count;
  const int64_t stop = std::min(end, end + spare - gather.rows_touched + 1);
  const auto shuffle = [&](auto at_once, int64_t limit) HWY_ATTR {
    for (; row + (at_once - 1) * step < limit; row += at_once * step) {
      Window windows[at_once];
      for (int64_t index = 0; index < at_once; ++index) {
        constexpr int64_t kPart = kByStrips ? kStrip : kVector;
        const std::byte* const first = from + ((row + index * step) * stride - lead);
        windows[index].low = load_parts<kVector, kPart>(first, stride);
        windows[index].high = load_parts<kVector, kPart>(
            first + (kByStrips ? kVector / kStrip * stride : kVector), stride);
      }
      for (size_t index = 0; index < columns; ++index) {
        const Picker picker = pickers[index];
        const int64_t width = column_at[index].width;
        std::byte* const place = column_at[index].output + row * width;
        for (int64_t window = 0; window < at_once; ++window) {
          store_first<kStored>(pick(windows[window], picker), place + window * step * width);
        }
      }
    }
  };
  constexpr std::integral_constant<int64_t, 1> kOne;
  if (!kByStrips && row < stop) {
    // A short first step aligns the first output's stores, and usually the others' with them.
    const int64_t width = column_at[0].width;
    const int64_t skew = offset_in_line(column_at[0].output + row * width) % kStored / width;
    shuffle(kOne, row + 1);
    if (skew < step) row -= skew;
  }
  shuffle(std::integral_constant<int64_t, kWindowsAtOnce>{}, stop);
  shuffle(kOne, stop);
  for (size_t index = 0; row < end && index < columns; ++index) {
    const int64_t width = column_at[index].width;
    copy_runs(column_at[index].output + row * width, width,
              from + row * stride + gather.starts[index], stride, width, end - row);
  }
}

/// For runs of 1, 2, 4 or 8 bytes that lie back to back in reverse. Unlike a shuffle it touches
/// nothing beyond them, so it serves short columns too.
inline void pack_reversed(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                          int64_t count, int64_t /*spare*/) {
  constexpr int64_t kBlock = 16;
  const int64_t width = gather.width;
  const int64_t bytes = count * width;
  std::byte* const output = static_cast<std::byte*>(*to) + row * width;
  const std::byte* const first = from - row * width;
  if (bytes < kBlock) return copy_runs(output, width, first, -width, width, count);
  const hn::FixedTag<uint8_t, kBlock> d;
  const auto order = hn::Xor(hn::Iota(d, 0), hn::Set(d, static_cast<uint8_t>(kBlock - width)));
  const auto move_block = [&](int64_t at) HWY_ATTR {
    const auto* source = reinterpret_cast<const uint8_t*>(first + (width - kBlock - at));
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, source), order), d,
               reinterpret_cast<uint8_t*>(output + at));
  };
  for (int64_t at = 0; at < bytes - kBlock; at += kBlock) move_block(at);
  move_block(bytes - kBlock);
}

/// The narrowest store that holds the runs straddles the fewest lines.
template <bool kByStrips>
Gather::Routine shuffle_storing(int64_t bytes) {
  if (bytes > kVector / 2) return pack_by_shuffles<kByStrips, kVector>;
  if (bytes > kVector / 4) return pack_by_shuffles<kByStrips, kVector / 2>;
  return pack_by_shuffles<kByStrips, kVector / 4>;
}

/// Sets `gather` up for shuffles, if one would move enough runs to pay.
inline bool choose_shuffle(Gather& gather, std::span<const int64_t> widths) {
  const int64_t distance = std::abs(gather.stride);
  if (distance == 0) return false;
  if (gather.stride == -gather.width && distance <= 8 && std::has_single_bit<uint64_t>(distance)) {
    gather.routine = pack_reversed;
    return true;
  }
  const bool by_strips = distance > kLongestWholeRow;
  const int64_t widest_allowed = by_strips ? kStrip / 2 : kVector / 2;
  const int64_t room = by_strips ? kStrip : kLongestWholeRow;

  Gather shuffled{nullptr, 0, gather.stride, 0};
  int64_t narrowest = kVector;
  int64_t widest = 0;
  for (const int64_t width : widths) {
    if (width > widest_allowed || shuffled.width + width > room) break;
    shuffled.width += width;
    shuffled.starts[++shuffled.columns] = static_cast<uint8_t>(shuffled.width);
    narrowest = std::min(narrowest, width);
    widest = std::max(widest, width);
  }
  if (shuffled.columns < (by_strips ? 2 : 1)) return false;
  int64_t rows = by_strips ? kWindow / kStrip
                           : std::min((kWindow - shuffled.width) / distance + 1, kVector / widest);
  // Stores that straddle cache lines cost more than the rows that are given up to avoid them.
  if (narrowest == widest && std::has_single_bit<uint32_t>(widest)) {
    rows = std::bit_floor<uint32_t>(rows);
  }
  if (rows < 3) return false;

  const auto stored = std::max<int64_t>(kVector / 4, std::bit_ceil<uint32_t>(rows * widest));
  const int64_t rows_loaded =
      by_strips ? rows + 1 : ceil_div(kWindow - shuffled.width, distance) + 1;
  shuffled.routine = by_strips ? shuffle_storing<true>(stored) : shuffle_storing<false>(stored);
  shuffled.rows_per_shuffle = static_cast<uint8_t>(rows);
  shuffled.rows_touched = static_cast<uint8_t>(std::max(rows_loaded, ceil_div(stored, narrowest)));
  gather = shuffled;
  return true;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
