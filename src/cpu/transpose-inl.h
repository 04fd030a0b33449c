// Packs the narrow columns of a 16-byte strip. Each gets a slot of the same size, so that the
// strips of as many rows as there are slots form a square, which interleaving transposes. A vector
// holds a row of several squares.
//
// A table lookup spreads the columns over their slots before. If rows are short, it puts several
// runs of a column in one slot. Slots that are not full are squeezed together after.
#if defined(CLEAVE_CPU_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_TRANSPOSE_INL_H
#undef CLEAVE_CPU_TRANSPOSE_INL_H
#else
#define CLEAVE_CPU_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "base/checked.h"
#include "cpu/copy-inl.h"
#include "cpu/gather.h"

#if CLEAVE_HAS_FIXED_VECTORS
HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

/// For each width, the positions of the bytes that runs take up in a vector of slots.
template <int64_t kSlot>
alignas(kCacheLine) constexpr auto kSqueezes = [] {
  std::array<std::array<uint8_t, HWY_MAX_BYTES>, kSlot + 1> table{};
  for (size_t width = 1; width <= kSlot; ++width) {
    for (size_t at = 0; at < HWY_MAX_BYTES / kSlot * width; ++at) {
      table[width][at] = static_cast<uint8_t>(at / width * kSlot + at % width);
    }
  }
  return table;
}();

/// Stores each strip of a vector `distance` bytes after the one before it.
template <typename V>
HWY_INLINE void store_strips(V strips, std::byte* to, int64_t distance) {
  const hn::DFromV<V> d;
  if constexpr (hn::MaxLanes(d) == kStrip) {
    hn::StoreU(strips, d, reinterpret_cast<uint8_t*>(to));
  } else {
    const hn::Half<decltype(d)> half;
    store_strips(hn::LowerHalf(half, strips), to, distance);
    store_strips(hn::UpperHalf(half, strips), to + hn::MaxLanes(half) / kStrip * distance,
                 distance);
  }
}

/// Stores the first `width` bytes of each slot back to back, and less than a strip after them.
template <int64_t kSlot, typename V>
HWY_INLINE void store_squeezed(V slots, std::byte* to, int64_t width) {
  const hn::DFromV<V> d;
  const uint8_t* const positions = kSqueezes<kSlot>[static_cast<size_t>(width)].data();
#if CLEAVE_HAS_WIDE_LOOKUP
  if constexpr (hn::MaxLanes(d) == HWY_MAX_BYTES) {
    const V runs{_mm512_permutexvar_epi8(hn::Load(d, positions).raw, slots.raw)};
    const auto bytes = static_cast<size_t>(HWY_MAX_BYTES / kSlot * width);
    return hn::BlendedStore(runs, hn::FirstN(d, bytes), d, reinterpret_cast<uint8_t*>(to));
  }
#endif
  store_strips(hn::TableLookupBytes(slots, hn::LoadDup128(d, positions)), to,
               kStrip / kSlot * width);
}

template <typename D, size_t kSide>
HWY_INLINE void transpose_squares(D bytes, hn::Vec<D> (&lines)[kSide]) {
  if constexpr (kSide > 1) {
    const hn::Repartition<hwy::UnsignedFromSize<kStrip / kSide>, D> d;
#pragma GCC unroll 4
    for (size_t span = 1; span < kSide; span *= 2) {
      hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
      for (size_t line = 0; line < kSide / 2; ++line) {
        const auto upper = hn::BitCast(d, lines[line]);
        const auto lower = hn::BitCast(d, lines[line + kSide / 2]);
        mixed[2 * line] = hn::BitCast(bytes, hn::InterleaveLower(d, upper, lower));
        mixed[2 * line + 1] = hn::BitCast(bytes, hn::InterleaveUpper(d, upper, lower));
      }
#pragma GCC unroll 16
      for (size_t line = 0; line < kSide; ++line) lines[line] = mixed[line];
    }
  }
}

/// A step gives each column kVectors vectors of kBytes, and the last overlaps the one before it.
/// Returns the first row that is left: `stop`, or `row` if there are too few for one step.
template <int64_t kSlot, bool kFull, int64_t kBytes, int64_t kVectors>
HWY_INLINE int64_t transpose_rows(const Gather& gather, void* const* to, const std::byte* from,
                                  int64_t row, int64_t stop) {
  constexpr int64_t kSide = kStrip / kSlot;
  constexpr int64_t kLoads = kBytes / kSlot;  // Of strips, for one vector of each column.
  const int64_t rows_per_load = gather.rows_per_load;
  const int64_t step = kVectors * kLoads * rows_per_load;
  if (stop - row < step) return row;
  const hn::FixedTag<uint8_t, kBytes> d;
  const auto spread = hn::LoadDup128(d, gather.spread.data());
  const int64_t stride = gather.stride;
  const int64_t pitch = stride * rows_per_load;
  const int64_t columns = gather.columns;
  // What is loaded beyond the runs must lie towards the later rows, which are known to exist.
  const int64_t lead = stride > 0 ? 0 : kStrip - gather.width;
  for (const int64_t last = stop - step;; row = std::min(row + step, last)) {
    hn::Vec<decltype(d)> lines[kVectors][kSide];
    const std::byte* const first = from + (row * stride - lead);
#pragma GCC unroll 4
    for (int64_t vector = 0; vector < kVectors; ++vector) {
#pragma GCC unroll 16
      for (int64_t line = 0; line < kSide; ++line) {
        const auto strips = load_parts<kBytes, kStrip>([&](int64_t strip) {
          return first + (vector * kLoads + line) * pitch + strip * (kSide * pitch);
        });
        lines[vector][line] = hn::TableLookupBytes(strips, spread);
      }
      transpose_squares(d, lines[vector]);
    }
#pragma GCC unroll 16
    for (int64_t column = 0; column < kSide; ++column) {
      const int64_t width = gather.widths[column];
      const int64_t filled = kFull ? kSlot : width * rows_per_load;
      std::byte* const place = static_cast<std::byte*>(to[column]) + row * width;
#pragma GCC unroll 4
      for (int64_t vector = 0; vector < kVectors; ++vector) {
        if constexpr (kFull) {
          hn::StoreU(lines[vector][column], d, reinterpret_cast<uint8_t*>(place + vector * kBytes));
        } else {
          store_squeezed<kSlot>(lines[vector][column], place + vector * kLoads * filled, filled);
        }
      }
      if (column + 1 == columns) break;
    }
    if (row == last) return stop;
  }
}

/// Stores are fastest when several go to one output in turn. Too few rows for that get short steps.
template <int64_t kSlot, bool kFull>
void pack_by_transposing(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                         int64_t count, int64_t spare) {
  constexpr int64_t kVectors = std::clamp<int64_t>(kSlot / (HWY_MAX_BYTES > 32 ? 4 : 2), 1, 4);
  const int64_t end = row + count;
  const int64_t stop = std::min(end, end + spare - gather.rows_overrun);
  row = transpose_rows<kSlot, kFull, HWY_MAX_BYTES, kVectors>(gather, to, from, row, stop);
  row = transpose_rows<kSlot, kFull, kStrip, 1>(gather, to, from, row, stop);
  if (row < end) pack_columns_exactly(gather, to, from, row, end);
}

/// What one strip holds: `rows` runs of each of `columns` columns, in slots of `size` bytes.
struct Slots {
  int64_t size = 0;
  int64_t columns = 0;
  int64_t rows = 0;
};

/// The slots that take the most runs, and of those the cheapest.
inline Slots best_slots(std::span<const int64_t> widths, int64_t distance) {
  Slots best;
  for (const int64_t size : {4, 8, 16, 2, 1}) {
    const int64_t most = std::min<int64_t>(kStrip / size, std::ssize(widths));
    int64_t columns = 0, total = 0, widest = 0;
    for (; columns < most && widths[columns] <= size; ++columns) {
      total += widths[columns];
      widest = std::max(widest, widths[columns]);
    }
    if (columns == 0) continue;
    const int64_t rows =
        total + distance > kStrip ? 1 : std::min(size / widest, (kStrip - total) / distance + 1);
    if (columns * rows > best.columns * best.rows) best = {size, columns, rows};
  }
  return best;
}

/// Sets `gather` up for transposing, if a strip would hold more than one run.
inline bool choose_transpose(Gather& gather, std::span<const int64_t> widths) {
  const int64_t distance = std::abs(gather.stride);
  if (distance == 0 || widths[0] > kStrip / 2) return false;
  const bool has_partner = distance < kStrip || (widths.size() > 1 && widths[1] <= kStrip / 2);
  if (!has_partner) return false;
  const Slots slots = best_slots(widths, distance);
  if (slots.columns * slots.rows < 2) return false;

  gather.take(widths.first(slots.columns));
  int64_t start = gather.stride > 0 ? 0 : kStrip - gather.width;
  int64_t narrowest = kStrip;
  for (int64_t column = 0; column < slots.columns; start += widths[column++]) {
    uint8_t* position = &gather.spread[column * slots.size];
    for (int64_t row = 0; row < slots.rows; ++row) {
      for (int64_t at = 0; at < widths[column]; ++at) {
        *position++ = static_cast<uint8_t>(start + row * gather.stride + at);
      }
    }
    narrowest = std::min(narrowest, widths[column]);
  }
  const int64_t rows_loaded = ceil_div(kStrip - gather.width, distance) + 1;
  const int64_t rows_stored = ceil_div(kStrip, narrowest);
  with_power_of_two<kStrip>(slots.size, [&](auto size) {
    gather.routine = narrowest * slots.rows == size ? pack_by_transposing<size, true>
                                                    : pack_by_transposing<size, size == 1>;
  });
  gather.rows_per_load = static_cast<uint8_t>(slots.rows);
  gather.rows_overrun = static_cast<uint8_t>(
      std::max(rows_loaded - slots.rows, rows_stored - kStrip / slots.size * slots.rows));
  return true;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
