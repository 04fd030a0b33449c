// Copies that move one run at a time and touch no byte outside it. Compiled for each target.
#if defined(CLEAVE_CPU_COPY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_COPY_INL_H
#undef CLEAVE_CPU_COPY_INL_H
#else
#define CLEAVE_CPU_COPY_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "cpu/gather.h"

// The vectors of the other targets are single bytes, or have no size at compile time.
#undef CLEAVE_HAS_FIXED_VECTORS
#define CLEAVE_HAS_FIXED_VECTORS (HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE)

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kWidestMoved = 2 * kCacheLine;
// From here the C library's string instructions beat vectors, which read each line they write.
constexpr int64_t kNarrowestForMemcpy = 2 * kKiB;

HWY_INLINE int64_t offset_in_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kCacheLine);
}

template <int64_t kBytes>
HWY_INLINE void move(std::byte* to, const std::byte* from) {
  if constexpr (kBytes <= 16 || HWY_TARGET == HWY_SCALAR) {
    std::memcpy(to, from, kBytes);
  } else {
    const hn::CappedTag<uint8_t, kBytes> d;
    for (size_t at = 0; at < kBytes; at += hn::Lanes(d)) {
      hn::StoreU(hn::LoadU(d, reinterpret_cast<const uint8_t*>(from) + at), d,
                 reinterpret_cast<uint8_t*>(to) + at);
    }
  }
}

#if CLEAVE_HAS_FIXED_VECTORS
/// Fills kBytes with kPart bytes from each of several places that lie `stride` apart.
template <int64_t kBytes, int64_t kPart>
HWY_INLINE auto load_parts(const std::byte* from, int64_t stride) {
  const hn::FixedTag<uint8_t, kBytes> d;
  if constexpr (kBytes == kPart) {
    return hn::LoadU(d, reinterpret_cast<const uint8_t*>(from));
  } else {
    return hn::Combine(d, load_parts<kBytes / 2, kPart>(from + kBytes / 2 / kPart * stride, stride),
                       load_parts<kBytes / 2, kPart>(from, stride));
  }
}
#endif

/// A run is one move of kMove bytes, or two that overlap.
template <int64_t kMove, bool kTwice>
HWY_INLINE void move_runs(std::byte* to, int64_t to_stride, const std::byte* from,
                          int64_t from_stride, int64_t width, int64_t count) {
#pragma GCC unroll 4
  for (int64_t run = 0; run < count; ++run) {
    std::byte* const place = to + run * to_stride;
    const std::byte* const source = from + run * from_stride;
    move<kMove>(place, source);
    if constexpr (kTwice) move<kMove>(place + width - kMove, source + width - kMove);
  }
}

/// Calls `use` with the template arguments of `move_runs` for a width up to kWidestMoved.
template <int64_t kMove = 1, typename Use>
HWY_INLINE void with_moves(int64_t width, const Use& use) {
  if constexpr (kMove < kCacheLine) {
    if (width >= 2 * kMove) return with_moves<2 * kMove>(width, use);
  }
  const std::integral_constant<int64_t, kMove> size;
  return width == kMove ? use(size, std::false_type{}) : use(size, std::true_type{});
}

/// Requires a width of a line or more. Only a run's first and last store can straddle two lines.
HWY_INLINE void copy_wide_runs(std::byte* to, int64_t to_stride, const std::byte* from,
                               int64_t from_stride, int64_t width, int64_t count) {
  const int64_t last = width - kCacheLine;
  for (int64_t run = 0; run < count; ++run) {
    std::byte* const place = to + run * to_stride;
    const std::byte* const source = from + run * from_stride;
    if (width >= kNarrowestForMemcpy) {
      std::memcpy(place, source, static_cast<size_t>(width));
      continue;
    }
    move<kCacheLine>(place, source);
    for (int64_t at = kCacheLine - offset_in_line(place); at < last; at += kCacheLine) {
      move<kCacheLine>(place + at, source + at);
    }
    move<kCacheLine>(place + last, source + last);
  }
}

inline void copy_runs(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                      int64_t width, int64_t count) {
  if (width > kWidestMoved) return copy_wide_runs(to, to_stride, from, from_stride, width, count);
  with_moves(width, [&](auto size, auto twice) HWY_ATTR {
    move_runs<size, twice>(to, to_stride, from, from_stride, width, count);
  });
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
