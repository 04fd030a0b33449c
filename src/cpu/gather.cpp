#include "cpu/gather.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/checked.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gather.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Includes this file once for each instruction set.
#include <hwy/highway.h>

#include "cpu/copy-inl.h"
#include "cpu/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cleave::cpu::HWY_NAMESPACE {

template <int64_t kMove, bool kTwice>
void pack_by_moves(const Gather& gather, std::byte* to, const std::byte* from, int64_t count,
                   int64_t /*spare*/) {
  move_runs<kMove, kTwice>(to, gather.width, from, gather.stride, gather.width, count);
}

void pack_wide(const Gather& gather, std::byte* to, const std::byte* from, int64_t count,
               int64_t /*spare*/) {
  copy_wide_runs(to, gather.width, from, gather.stride, gather.width, count);
}

Gather choose_gather(int64_t width, int64_t stride) {
  Gather gather{pack_wide, width, stride};
  if (choose_shuffle(gather) || width > kWidestMoved) return gather;
  with_moves(width, [&](auto move, auto twice) { gather.routine = pack_by_moves<move, twice>; });
  return gather;
}

void stream_runs(const Gather& gather, std::byte* to, const std::byte* from, int64_t count,
                 int64_t begin, int64_t end) {
  const int64_t width = gather.width;
  constexpr int64_t kStaged = 2048;
  if (width >= kStaged) {
    for (int64_t run = begin / width; begin < end; ++run) {
      const int64_t stop = std::min(end, (run + 1) * width);
      stream_bytes(to + begin, from + run * gather.stride + (begin - run * width), stop - begin);
      begin = stop;
    }
    return;
  }
  // Narrower runs are packed in a buffer first, so that only whole lines go to memory.
  alignas(kCacheLine) std::byte stage[3 * kStaged + 4 * kCacheLine];
  while (begin < end) {
    const int64_t stop = std::min(end, begin + kStaged - offset_in_line(to + begin));
    const int64_t first = begin / width;
    const int64_t last = ceil_div(stop, width);
    gather.pack(stage, from + first * gather.stride, last - first,
                std::min<int64_t>(count - last, gather.runs_touched));
    stream_bytes(to + begin, stage + (begin - first * width), stop - begin);
    begin = stop;
  }
}

}  // namespace cleave::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cleave::cpu {

HWY_EXPORT(choose_gather);
HWY_EXPORT(stream_runs);
HWY_EXPORT(copy_runs);

Gather Gather::choose(int64_t width, int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(choose_gather)(width, stride);
}

void Gather::stream(std::byte* to, const std::byte* from, int64_t count, int64_t begin,
                    int64_t end) const {
  HWY_DYNAMIC_DISPATCH(stream_runs)(*this, to, from, count, begin, end);
}

void scatter(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
             int64_t width, int64_t count) {
  HWY_DYNAMIC_DISPATCH(copy_runs)(to, to_stride, from, from_stride, width, count);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace cleave::cpu
#endif
