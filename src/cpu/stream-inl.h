// Packing with stores that bypass the caches, which spares memory the read of each line before it
// is overwritten. That pays only for whole lines, so runs are joined into lines first.
#if defined(CLEAVE_CPU_STREAM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CLEAVE_CPU_STREAM_INL_H
#undef CLEAVE_CPU_STREAM_INL_H
#else
#define CLEAVE_CPU_STREAM_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/checked.h"
#include "cpu/copy-inl.h"
#include "cpu/gather.h"
#include "cpu/lookahead.h"

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

constexpr int64_t kStagedBytes = 4096;
// The hardware prefetches only so far ahead in one page, so a long copy works on several at once.
constexpr int64_t kStreams = 4;
constexpr int64_t kShortestStream = 2 * kKiB - kCacheLine;

HWY_INLINE void stream_line(std::byte* to, const std::byte* from) {
  const hn::CappedTag<uint8_t, kCacheLine> d;
  for (size_t at = 0; at < kCacheLine; at += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const uint8_t*>(from) + at), d,
               reinterpret_cast<uint8_t*>(to) + at);
  }
}

/// Streams a line whose first `split` bytes are those at `head`, and the others those at `rest`.
HWY_INLINE void stream_seam(std::byte* to, const std::byte* head, const std::byte* rest,
                            int64_t split) {
  const hn::CappedTag<uint8_t, kCacheLine> d;
  for (int64_t at = 0; at < kCacheLine; at += static_cast<int64_t>(hn::Lanes(d))) {
    const auto is_head = hn::FirstN(d, static_cast<size_t>(std::max<int64_t>(split - at, 0)));
    hn::Stream(hn::IfThenElse(is_head, hn::LoadU(d, reinterpret_cast<const uint8_t*>(head + at)),
                              hn::LoadU(d, reinterpret_cast<const uint8_t*>(rest + at))),
               d, reinterpret_cast<uint8_t*>(to + at));
  }
}

/// memcpy whose whole lines bypass the caches. It prefetches as many bytes at `upcoming`, if given,
/// which keeps reads in flight during the writes.
HWY_INLINE void stream_bytes(std::byte* to, const std::byte* from, int64_t bytes,
                             const std::byte* upcoming = nullptr) {
  int64_t at = std::min(bytes, (kCacheLine - offset_in_line(to)) % kCacheLine);
  if (at != 0) std::memcpy(to, from, static_cast<size_t>(at));
  if (bytes - at >= kStreams * kShortestStream) {
    const int64_t share = (bytes - at) / (kStreams * kCacheLine) * kCacheLine;
    for (const int64_t end = at + share; at < end; at += kCacheLine) {
      for (int64_t stream = 0; stream < kStreams; ++stream) {
        stream_line(to + at + stream * share, from + at + stream * share);
      }
    }
    at += (kStreams - 1) * share;
  }
  for (; at + kCacheLine <= bytes; at += kCacheLine) {
    if (upcoming != nullptr) prefetch(upcoming + at);
    stream_line(to + at, from + at);
  }
  if (at != bytes) std::memcpy(to + at, from + at, static_cast<size_t>(bytes - at));
}

/// The start of the line that holds byte `at` of an output, or that output's start or end.
HWY_INLINE int64_t border_at(const std::byte* output, int64_t size, int64_t at) {
  return at == size ? size : std::max<int64_t>(at - offset_in_line(output + at), 0);
}

/// Streams straight from the input. A line holds parts of at most two runs.
HWY_INLINE void stream_wide(const Gather& gather, std::byte* to, const std::byte* from,
                            int64_t begin, int64_t end) {
  const int64_t width = gather.width;
  const int64_t stride = gather.stride;
  for (int64_t row = begin / width; begin < end; ++row) {
    const int64_t run_end = (row + 1) * width;
    const std::byte* const past_run = from + row * stride + width;
    const int64_t stop = end <= run_end ? end : run_end - offset_in_line(to + run_end);
    if (begin < stop) stream_bytes(to + begin, past_run - (run_end - begin), stop - begin);
    begin = stop;
    if (stop == end || stop == run_end) continue;
    const int64_t tail = run_end - stop;
    const std::byte* const next_run = past_run - width + stride;
    if (stride >= width) {
      stream_seam(to + stop, past_run - tail, next_run - tail, tail);
    } else {  // A line's worth before or after a run might be outside the input.
      std::memcpy(to + stop, past_run - tail, static_cast<size_t>(tail));
      std::memcpy(to + run_end, next_run, static_cast<size_t>(kCacheLine - tail));
    }
    begin += kCacheLine;
  }
}

/// Packs rows [begin, end) in a buffer, with the earlier rows that share their first lines.
HWY_INLINE void stream_staged(const Gather& gather, void* const* to, const std::byte* from,
                              int64_t rows, int64_t begin, int64_t end) {
  // A column's room is its rows, a line's worth of earlier ones, alignment and a store's overshoot.
  constexpr int64_t kOvershoot = 2 * kCacheLine;
  alignas(kCacheLine) std::byte
      stage[kStagedBytes + kCacheLine * kCacheLine + (Gather::kMostColumns + 1) * kOvershoot];
  int64_t narrowest = gather.width;
  for (size_t column = 0; column < gather.columns; ++column) {
    narrowest = std::min(narrowest, gather.width_of(column));
  }
  const int64_t rows_per_line = ceil_div(kCacheLine, narrowest);
  for (const int64_t batch = kStagedBytes / gather.width; begin < end; begin += batch) {
    const int64_t first = std::max<int64_t>(begin - rows_per_line, 0);
    const int64_t stop = std::min(begin + batch, end);
    std::array<void*, Gather::kMostColumns> places;
    int64_t start = 0;  // The widths of the columns before.
    for (size_t column = 0; column < gather.columns; start += gather.width_of(column++)) {
      const int64_t packed = ceil_div((stop - first) * start, kCacheLine);
      places[column] = stage + packed * kCacheLine + column * kOvershoot;
    }
    gather.pack(places.data(), from + first * gather.stride, 0, stop - first,
                std::min<int64_t>(rows - stop, gather.rows_overrun));
    const bool is_sequential = gather.stride == gather.width && stop + 4 * batch < rows;
    start = 0;
    for (size_t column = 0; column < gather.columns; start += gather.width_of(column++)) {
      const int64_t width = gather.width_of(column);
      const int64_t upcoming = (stop + 2 * batch) * gather.width + batch * start;
      auto* const output = static_cast<std::byte*>(to[column]);
      const int64_t low = border_at(output, rows * width, begin * width);
      const int64_t high = border_at(output, rows * width, stop * width);
      stream_bytes(output + low, static_cast<std::byte*>(places[column]) + (low - first * width),
                   high - low, is_sequential ? from + upcoming : nullptr);
    }
  }
}

inline void stream_rows(const Gather& gather, void* const* to, const std::byte* from, int64_t rows,
                        int64_t begin, int64_t end) {
  const int64_t width = gather.width;
  if (width < kCacheLine) {
    return stream_staged(gather, to, from, rows, begin / width, end / width);
  }
  auto* const output = static_cast<std::byte*>(*to);
  stream_wide(gather, output, from, border_at(output, rows * width, begin),
              border_at(output, rows * width, end));
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
