// Packs many narrow runs at once: load a window of the input, pick the runs' bytes out of it with
// one table lookup, store them. The table follows from the width and stride, so any layout works.
#if defined(CLEAVE_CPU_SHUFFLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_SHUFFLE_INL_H
#undef CLEAVE_CPU_SHUFFLE_INL_H
#else
#define CLEAVE_CPU_SHUFFLE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/checked.h"
#include "cpu/copy-inl.h"
#include "cpu/gather.h"

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

inline bool choose_shuffle(Gather& /*gather*/) { return false; }

#else

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
constexpr int64_t kWindow = 128;
constexpr int64_t kPicked = 64;
#else
constexpr int64_t kWindow = 32;
constexpr int64_t kPicked = 16;
#endif

using Bytes = hn::FixedTag<uint8_t, kPicked>;

/// The window's bytes at the given positions.
HWY_INLINE hn::Vec<Bytes> pick(const std::byte* window, hn::Vec<Bytes> positions) {
  const Bytes d;
  const auto low = hn::LoadU(d, reinterpret_cast<const uint8_t*>(window));
  const auto high = hn::LoadU(d, reinterpret_cast<const uint8_t*>(window + kPicked));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // Highway 1.0 has no lookup of bytes across a whole vector.
  return hn::Vec<Bytes>{_mm512_permutex2var_epi8(low.raw, positions.raw, high.raw)};
#else
  const auto is_high = hn::TestBit(positions, hn::Set(d, kPicked));
  const auto within = hn::And(positions, hn::Set(d, kPicked - 1));
  const auto none = hn::Set(d, 0x80);
  return hn::Or(hn::TableLookupBytesOr0(low, hn::IfThenElse(is_high, none, within)),
                hn::TableLookupBytesOr0(high, hn::IfThenElse(is_high, within, none)));
#endif
}

/// For one width: which run each packed byte belongs to, and where in the run it is.
struct Origins {
  uint8_t run[kPicked];
  uint8_t offset[kPicked];
};

constexpr auto kOriginsByWidth = [] {
  std::array<Origins, kPicked / 2 + 1> table{};
  for (size_t width = 1; width < table.size(); ++width) {
    for (size_t at = 0; at < kPicked; ++at) {
      table[width].run[at] = static_cast<uint8_t>(at / width);
      table[width].offset[at] = static_cast<uint8_t>(at % width);
    }
  }
  return table;
}();

/// Where each packed byte is in the window. A window starts with its first run, or ends with it if
/// the stride is negative.
HWY_INLINE hn::Vec<Bytes> positions_of(const Gather& gather) {
  const Bytes d;
  const hn::Repartition<uint16_t, Bytes> pairs;  // A product that is used fits in its own byte.
  const Origins& origins = kOriginsByWidth[static_cast<size_t>(gather.width)];
  const auto distance =
      hn::BitCast(d, hn::Mul(hn::BitCast(pairs, hn::LoadU(d, origins.run)),
                             hn::Set(pairs, static_cast<uint16_t>(std::abs(gather.stride)))));
  const auto offset = hn::LoadU(d, origins.offset);
  if (gather.stride > 0) return hn::Add(offset, distance);
  const auto first_run = hn::Set(d, static_cast<uint8_t>(kWindow - gather.width));
  return hn::Sub(hn::Add(first_run, offset), distance);
}

/// Each store of kStored bytes ends in bytes that the next one overwrites.
template <size_t kStored>
void pack_by_shuffles(const Gather& gather, std::byte* to, const std::byte* from, int64_t count,
                      int64_t spare) {
  const int64_t width = gather.width;
  const int64_t stride = gather.stride;
  const int64_t step = gather.runs_per_shuffle;
  const int64_t stop = std::min(count, count + spare - gather.runs_touched + 1);
  const int64_t lead = stride > 0 ? 0 : width - kWindow;
  const auto positions = positions_of(gather);
  int64_t run = 0;
  for (; run < stop; run += step) {
    const auto picked = pick(from + (run * stride + lead), positions);
    auto* const place = reinterpret_cast<uint8_t*>(to + run * width);
    const hn::FixedTag<uint8_t, kStored> d;
    if constexpr (kStored == kPicked) {
      hn::StoreU(picked, d, place);
    } else if constexpr (kStored == kPicked / 2) {
      hn::StoreU(hn::LowerHalf(picked), d, place);
    } else {
      hn::StoreU(hn::LowerHalf(hn::LowerHalf(picked)), d, place);
    }
  }
  if (run < count) {
    copy_runs(to + run * width, width, from + run * stride, stride, width, count - run);
  }
}

/// Sets `gather` up for shuffles, if one would move enough runs to pay.
inline bool choose_shuffle(Gather& gather) {
  const int64_t width = gather.width;
  const int64_t distance = std::abs(gather.stride);
  if (2 * width > kPicked || distance == 0 || distance + width > kWindow) return false;
  const int64_t runs = std::min((kWindow - width) / distance + 1, kPicked / width);
  if (runs < (std::has_single_bit(static_cast<uint64_t>(width)) ? 3 : 2)) return false;

  // The narrowest store that holds the runs straddles the fewest lines.
  gather.routine = runs * width > kPicked / 2   ? pack_by_shuffles<kPicked>
                   : runs * width > kPicked / 4 ? pack_by_shuffles<kPicked / 2>
                                                : pack_by_shuffles<kPicked / 4>;
  const int64_t stored = std::max<int64_t>(
      kPicked / 4, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(runs * width))));
  gather.runs_per_shuffle = static_cast<int32_t>(runs);
  gather.runs_touched = static_cast<int32_t>(
      std::max(ceil_div(kWindow - width, distance) + 1, ceil_div(stored, width)));
  return true;
}

#endif

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
