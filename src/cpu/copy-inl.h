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

// Highway 1.0 has no lookup of bytes across a whole vector, so it takes intrinsics.
#undef CLEAVE_HAS_WIDE_LOOKUP
#define CLEAVE_HAS_WIDE_LOOKUP (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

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
/// Fills kBytes with parts of kPart bytes. Part i is at `place_of(i)`.
template <int64_t kBytes, int64_t kPart, typename PlaceOf>
HWY_INLINE auto load_parts(const PlaceOf& place_of, int64_t first = 0) {
  const hn::FixedTag<uint8_t, kBytes> d;
  if constexpr (kBytes == kPart) {
    return hn::LoadU(d, reinterpret_cast<const uint8_t*>(place_of(first)));
  } else {
    return hn::Combine(d, load_parts<kBytes / 2, kPart>(place_of, first + kBytes / 2 / kPart),
                       load_parts<kBytes / 2, kPart>(place_of, first));
  }
}
#endif

/// A run is one move of kMove bytes, or two that overlap.
template <int64_t kMove, bool kTwice>
HWY_INLINE void move_runs(std::byte* to, int64_t to_stride, const std::byte* from,
                          int64_t from_stride, int64_t width, int64_t count) {
  const auto move_run = [&](int64_t run) HWY_ATTR {
    std::byte* const place = to + run * to_stride;
    const std::byte* const source = from + run * from_stride;
    move<kMove>(place, source);
    if constexpr (kTwice) move<kMove>(place + width - kMove, source + width - kMove);
  };
  // Pointers that advance after every run would limit the loop to one run a cycle.
  constexpr int64_t kAtOnce = 4;
  for (; count >= kAtOnce; count -= kAtOnce) {
#pragma GCC unroll 4
    for (int64_t run = 0; run < kAtOnce; ++run) move_run(run);
    if (count == kAtOnce) return;
    to += kAtOnce * to_stride;
    from += kAtOnce * from_stride;
  }
  for (int64_t run = 0; run < count; ++run) move_run(run);
}

/// Calls `use` with the largest power of two, up to kMost, that does not exceed `value`.
template <int64_t kMost, int64_t kPower = 1, typename Use>
HWY_INLINE void with_power_of_two(int64_t value, const Use& use) {
  if constexpr (kPower < kMost) {
    if (value >= 2 * kPower) return with_power_of_two<kMost, 2 * kPower>(value, use);
  }
  use(std::integral_constant<int64_t, kPower>{});
}

/// Calls `use` with the template arguments of `move_runs` for a width up to kWidestMoved.
template <typename Use>
HWY_INLINE void with_moves(int64_t width, const Use& use) {
  with_power_of_two<kCacheLine>(width, [&](auto size) HWY_ATTR {
    width == size ? use(size, std::false_type{}) : use(size, std::true_type{});
  });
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

/// For the rows that a routine with wide steps leaves over.
inline void pack_columns_exactly(const Gather& gather, void* const* to, const std::byte* from,
                                 int64_t begin, int64_t end) {
  from += begin * gather.stride;
  for (size_t column = 0; column < gather.columns; ++column) {
    const int64_t width = gather.width_of(column);
    copy_runs(static_cast<std::byte*>(to[column]) + begin * width, width, from, gather.stride,
              width, end - begin);
    from += width;
  }
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
