// The contenders that are timed without Python: a planned split, and memcpy. Loaded with ctypes.
#include <hwy/targets.h>

#include <chrono>
#include <cstring>
#include <vector>

#include "cleave/kernel.h"

namespace {

template <typename Call>
double seconds_for(int64_t calls, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t index = 0; index < calls; ++index) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Copy {
  std::byte* to;
  const std::byte* from;
  size_t bytes;
  size_t parts;

  static void run_part(void* context, size_t part) {
    const Copy& copy = *static_cast<const Copy*>(context);
    const size_t begin = copy.bytes * part / copy.parts;
    const size_t end = copy.bytes * (part + 1) / copy.parts;
    std::memcpy(copy.to + begin, copy.from + begin, end - begin);
  }
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// The seconds that `calls` runs of one plan take, or -1 if it is refused.
double time_plan(int64_t calls, size_t threads, bool checked, const void* input, int32_t type,
                 size_t rank, const int64_t* shape, const int64_t* strides, int64_t axis,
                 size_t count, const int64_t* sizes, void* const* places) {
  const auto element = static_cast<cleave::ElementType>(type);
  const cleave::Split op{axis, cleave::SplitArgument{std::span(sizes, count)}};
  const auto plan = cleave::Plan::create(op, element, {shape, rank}, {strides, rank});
  if (!plan) return -1;
  cleave::Executor& pool = cleave::shared_pool(threads);
  if (!checked)
    return seconds_for(calls, [&] { plan->run_unchecked(input, {places, count}, pool); });

  std::vector<std::vector<int64_t>> shapes(count);
  std::vector<cleave::Output> outputs(count);
  for (size_t index = 0; index < count; ++index) {
    shapes[index] = plan->output_shape(index);
    outputs[index] = {places[index], element, shapes[index]};
  }
  bool refused = false;
  const double seconds = seconds_for(calls, [&] { refused = !plan->run(input, outputs, pool); });
  return refused ? -1 : seconds;
}

/// Keeps the kernel to AVX2, or frees it again. That reaches the Python package too, which loads
/// the same Highway library. Returns whether this CPU has AVX2.
bool limit_to_avx2(bool is_limited) {
  const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  constexpr int64_t kBetterTargets = HWY_AVX2 - 1;
  hwy::DisableTargets(has_avx2 && is_limited ? kBetterTargets : 0);
  return has_avx2;
}

/// The seconds that `calls` copies take, each shared equally among the kernel's own threads.
double time_memcpy(int64_t calls, size_t threads, std::byte* to, const std::byte* from,
                   size_t bytes) {
  cleave::Executor& pool = cleave::shared_pool(threads);
  Copy copy{to, from, bytes, pool.concurrency()};
  return seconds_for(calls, [&] { pool.parallel_for(copy.parts, Copy::run_part, &copy); });
}
}
#pragma GCC visibility pop
