// Transposes a whole matrix, for an input whose elements are ordered unlike those of the outputs.
#if defined(CLEAVE_CPU_MATRIX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_MATRIX_INL_H
#undef CLEAVE_CPU_MATRIX_INL_H
#else
#define CLEAVE_CPU_MATRIX_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <span>

#include "cpu/copy-inl.h"
#include "cpu/gather.h"
#include "cpu/lookahead.h"
#include "cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {
#if CLEAVE_HAS_FIXED_VECTORS

/// The last step each way overlaps the one before it. Too few rows get narrower vectors.
template <int64_t kWidth, int64_t kBytes = HWY_MAX_BYTES>
void transpose_elements(std::byte* to, int64_t to_stride, const std::byte* from,
                        std::span<const int64_t> offsets, int64_t columns) {
  constexpr int64_t kSide = kStrip / kWidth;
  constexpr int64_t kStep = kBytes / kWidth;
  const int64_t last_row = std::ssize(offsets) - kStep;
  if constexpr (kBytes > kStrip) {
    if (last_row < 0) {
      return transpose_elements<kWidth, kStrip>(to, to_stride, from, offsets, columns);
    }
  }
  const hn::FixedTag<uint8_t, kBytes> d;
  for (int64_t next = 0; next < columns; next += kSide) {
    const int64_t column = std::min(next, columns - kSide);
    const std::byte* const strips = from + column * kWidth;
    // A line serves several strips in turn, so each of them fetches a share of the lines ahead.
    constexpr int64_t kAhead = 2 * kCacheLine;
    constexpr int64_t kTurns = kCacheLine / kStrip;
    if ((columns - column) * kWidth > kAhead) {
      for (int64_t row = next / kSide % kTurns; row < std::ssize(offsets); row += kTurns) {
        prefetch(strips + offsets[row] + kAhead);
      }
    }
    for (int64_t row = 0;; row = std::min(row + kStep, last_row)) {
      hn::Vec<decltype(d)> lines[kSide];
#pragma GCC unroll 16
      for (int64_t line = 0; line < kSide; ++line) {
        lines[line] = load_parts<kBytes, kStrip>(
            [&](int64_t strip) { return strips + offsets[row + line + strip * kSide]; });
      }
      transpose_squares(d, lines);
      std::byte* const place = to + column * to_stride + row * kWidth;
#pragma GCC unroll 16
      for (int64_t line = 0; line < kSide; ++line) {
        hn::StoreU(lines[line], d, reinterpret_cast<uint8_t*>(place + line * to_stride));
      }
      if (row == last_row) break;
    }
  }
}

inline void transpose_matrix(std::byte* to, int64_t to_stride, const std::byte* from,
                             std::span<const int64_t> offsets, int64_t width, int64_t columns) {
  with_power_of_two<kStrip>(width, [&](auto size) HWY_ATTR {
    transpose_elements<size>(to, to_stride, from, offsets, columns);
  });
}

#else

inline void transpose_matrix(std::byte* to, int64_t to_stride, const std::byte* from,
                             std::span<const int64_t> offsets, int64_t width, int64_t columns) {
  for (int64_t row = 0; row < std::ssize(offsets); ++row) {
    copy_runs(to + row * width, to_stride, from + offsets[row], width, width, columns);
  }
}

#endif
}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
