// Packs equal columns that together fill a 16-byte strip. The strips of as many rows as there are
// columns form a square, which interleaving transposes. A vector holds several squares' rows.
#if defined(CLEAVE_CPU_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_TRANSPOSE_INL_H
#undef CLEAVE_CPU_TRANSPOSE_INL_H
#else
#define CLEAVE_CPU_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <span>

#include "cpu/copy-inl.h"
#include "cpu/gather.h"

#if CLEAVE_HAS_FIXED_VECTORS
HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

constexpr int64_t kSquareBytes = 16;

/// Writes one vector of kBytes to each column's output, `offset` bytes in.
template <int64_t kWidth, int64_t kBytes>
HWY_INLINE void transpose_squares(std::byte* const* to, int64_t offset, const std::byte* from,
                                  int64_t stride) {
  constexpr int64_t kSide = kSquareBytes / kWidth;
  const hn::FixedTag<uint8_t, kBytes> bytes;
  const hn::Repartition<hwy::UnsignedFromSize<kWidth>, decltype(bytes)> d;
  hn::Vec<decltype(d)> lines[kSide], mixed[kSide];
#pragma GCC unroll 16
  for (int64_t line = 0; line < kSide; ++line) {
    lines[line] =
        hn::BitCast(d, load_parts<kBytes, kSquareBytes>(from + line * stride, kSide * stride));
  }
#pragma GCC unroll 4
  for (int64_t span = 1; span < kSide; span *= 2) {
#pragma GCC unroll 8
    for (int64_t line = 0; line < kSide / 2; ++line) {
      mixed[2 * line] = hn::InterleaveLower(d, lines[line], lines[line + kSide / 2]);
      mixed[2 * line + 1] = hn::InterleaveUpper(d, lines[line], lines[line + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int64_t line = 0; line < kSide; ++line) lines[line] = mixed[line];
  }
#pragma GCC unroll 16
  for (int64_t line = 0; line < kSide; ++line) {
    hn::StoreU(hn::BitCast(bytes, lines[line]), bytes,
               reinterpret_cast<uint8_t*>(to[line] + offset));
  }
}

/// The last step overlaps the one before it. Too few rows for one step get narrower vectors.
template <int64_t kWidth, int64_t kBytes = HWY_MAX_BYTES>
void pack_by_transposing(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                         int64_t count, int64_t spare) {
  constexpr int64_t kSide = kSquareBytes / kWidth;
  constexpr int64_t kStep = kBytes / kWidth;
  if constexpr (kBytes > kSquareBytes) {
    if (count < kStep) {
      return pack_by_transposing<kWidth, kSquareBytes>(gather, to, from, row, count, spare);
    }
  }
  const int64_t stride = gather.stride;
  std::byte* outputs[kSide];
  for (int64_t column = 0; column < kSide; ++column) {
    outputs[column] = static_cast<std::byte*>(to[column]);
    if (count >= kStep) continue;
    move_runs<kWidth, false>(outputs[column] + row * kWidth, kWidth,
                             from + row * stride + column * kWidth, stride, kWidth, count);
  }
  if (count < kStep) return;
  for (const int64_t last = row + count - kStep;; row = std::min(row + kStep, last)) {
    transpose_squares<kWidth, kBytes>(outputs, row * kWidth, from + row * stride, stride);
    if (row == last) return;
  }
}

/// Sets `gather` up for transposing, if the leading columns are equal and fill a strip.
template <int64_t kWidth = 1>
bool choose_transpose(Gather& gather, std::span<const int64_t> widths) {
  constexpr size_t kSide = kSquareBytes / kWidth;
  if constexpr (kSide > 2) {
    if (widths[0] > kWidth) return choose_transpose<2 * kWidth>(gather, widths);
  }
  if (widths.size() < kSide || std::ranges::count(widths.first(kSide), kWidth) != kSide) {
    return false;
  }
  gather = {pack_by_transposing<kWidth>, kSquareBytes, gather.stride, kSide};
  for (size_t column = 1; column <= kSide; ++column) gather.starts[column] = column * kWidth;
  return true;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
