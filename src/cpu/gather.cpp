#include "cpu/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gather.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Includes this file once for each instruction set.
#include <hwy/highway.h>

#include "cpu/copy-inl.h"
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

void pack_wide(const Gather& gather, void* const* to, const std::byte* from, int64_t row,
               int64_t count, int64_t /*spare*/) {
  copy_wide_runs(static_cast<std::byte*>(*to) + row * gather.width, gather.width,
                 from + row * gather.stride, gather.stride, gather.width, count);
}

Gather choose_gather(std::span<const int64_t> widths, int64_t stride) {
  Gather gather{pack_wide, widths[0], stride};
  if (gather.width > kWidestMoved) return gather;
#if CLEAVE_HAS_FIXED_VECTORS
  if (choose_transpose(gather, widths) || choose_shuffle(gather, widths)) return gather;
#endif
  with_moves(gather.width,
             [&](auto size, auto twice) { gather.routine = pack_by_moves<size, twice>; });
  return gather;
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cleave::cpu {

HWY_EXPORT(choose_gather);
HWY_EXPORT(stream_rows);
HWY_EXPORT(copy_runs);

Gather Gather::choose(std::span<const int64_t> widths, int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(choose_gather)(widths, stride);
}

void Gather::stream(void* const* to, const std::byte* from, int64_t rows, int64_t begin,
                    int64_t end) const {
  HWY_DYNAMIC_DISPATCH(stream_rows)(*this, to, from, rows, begin, end);
}

void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count) {
  HWY_DYNAMIC_DISPATCH(copy_runs)(to, to_stride, from, from_stride, width, count);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace cleave::cpu
#endif
