#include "cpu/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gather.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Includes this file once for each instruction set.
#include <hwy/highway.h>

#include "cpu/copy-inl.h"
#include "cpu/matrix-inl.h"
#include "cpu/shuffle-inl.h"
#include "cpu/stream-inl.h"
#include "cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

template <int64_t kMove, bool kTwice>
void pack_by_moves(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                   int64_t count, int64_t /*spare*/) {
  const int64_t width = kTwice ? gather.width : kMove;
  move_runs<kMove, kTwice>(static_cast<std::byte*>(*to) + row * width, width,
                           from + row * gather.stride, gather.stride, width, count);
}

/// One move for each run, which spills into the next one's place. The first and the last row get
/// two exact moves, since a spill could leave the input or the output there.
template <int64_t kMove>
void pack_by_spilling(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                      int64_t count, int64_t spare) {
  const int64_t width = gather.width;
  const int64_t stride = gather.stride;
  const int64_t end = row + count;
  const auto move_rows = [&, output = static_cast<std::byte*>(*to)](auto twice,
                                                                    int64_t stop) HWY_ATTR {
    move_runs<twice ? kMove / 2 : kMove, twice>(output + row * width, width, from + row * stride,
                                                stride, width, stop - row);
    row = std::max(row, stop);
  };
  if (row == 0 && count > 0) move_rows(std::true_type{}, 1);
  move_rows(std::false_type{}, spare > 0 ? end : end - 1);
  if (row < end) move_rows(std::true_type{}, row + 1);
}

void pack_wide(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
               int64_t count, int64_t /*spare*/) {
  copy_wide_runs(static_cast<std::byte*>(*to) + row * gather.width, gather.width,
                 from + row * gather.stride, gather.stride, gather.width, count);
}

#if CLEAVE_HAS_FIXED_VECTORS
/// For runs of 1, 2, 4, 8 or 16 bytes that lie back to back in reverse. A transpose could do that,
/// but takes longer to start than a short column takes in all.
template <int64_t kBytes = HWY_MAX_BYTES>
void pack_reversed(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
                   int64_t count, int64_t spare) {
  const int64_t width = gather.width;
  const int64_t bytes = count * width;
  std::byte* const output = static_cast<std::byte*>(*to) + row * width;
  const std::byte* const first = from - row * width;
  if (bytes < kBytes) {
    if constexpr (kBytes > kStrip)
      return pack_reversed<kStrip>(gather, to, from, row, count, spare);
    return copy_runs(output, width, first, -width, width, count);
  }
  const hn::FixedTag<uint8_t, kBytes> d;
  const auto in_strip = hn::And(hn::Iota(d, 0), hn::Set(d, kStrip - 1));
  const auto order = hn::Xor(in_strip, hn::Set(d, static_cast<uint8_t>(kStrip - width)));
  const auto move_vector = [&](int64_t at) HWY_ATTR {
    const auto* source = reinterpret_cast<const uint8_t*>(first + (width - kBytes - at));
    hn::StoreU(hn::ReverseBlocks(d, hn::TableLookupBytes(hn::LoadU(d, source), order)), d,
               reinterpret_cast<uint8_t*>(output + at));
  };
  for (int64_t at = 0; at < bytes - kBytes; at += kBytes) move_vector(at);
  move_vector(bytes - kBytes);
}

#endif

Gather choose_gather(std::span<const int64_t> widths, int64_t stride,
                     [[maybe_unused]] Traffic traffic) {
  Gather gather{pack_wide, widths[0], stride};
  if (gather.width > kWidestMoved) return gather;
#if CLEAVE_HAS_FIXED_VECTORS
  if (stride == -gather.width && kStrip % gather.width == 0) {
    gather.routine = pack_reversed<>;
    return gather;
  }
#if CLEAVE_HAS_WIDE_LOOKUP
  if (choose_shuffle(gather, widths, traffic)) return gather;
#endif
  if (choose_transpose(gather, widths)) return gather;
#endif
  with_moves(gather.width, [&](auto size, auto twice) {
    gather.routine = pack_by_moves<size, twice>;
    // A spill halves the moves only if one vector holds it, and it must not pass the next row.
    if constexpr (twice && size > 1 && 2 * size <= std::max<int64_t>(HWY_MAX_BYTES, kStrip)) {
      if (std::abs(stride) >= size) gather.routine = pack_by_spilling<2 * size>;
    }
  });
  return gather;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cleave::cpu {

HWY_EXPORT(choose_gather);
HWY_EXPORT(stream_rows);
HWY_EXPORT(copy_runs);
HWY_EXPORT(transpose_matrix);

Gather Gather::choose(std::span<const int64_t> widths, int64_t stride, Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(choose_gather)(widths, stride, traffic);
}

void Gather::stream(void* const* to, const std::byte* from, int64_t rows, int64_t begin,
                    int64_t end) const {
  HWY_DYNAMIC_DISPATCH(stream_rows)(*this, to, from, rows, begin, end);
}

void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count) {
  HWY_DYNAMIC_DISPATCH(copy_runs)(to, to_stride, from, from_stride, width, count);
}

void transpose(std::byte* to, int64_t to_stride, const std::byte* from,
               std::span<const int64_t> offsets, int64_t width, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(to, to_stride, from, offsets, width, columns);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace cleave::cpu
#endif
