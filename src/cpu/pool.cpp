#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

#include "cleave/executor.h"
#include "os/threads.h"

namespace cleave {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kDefaultThreads = 8;  // A few cores saturate memory.
constexpr size_t kMostThreads = 64;
constexpr Clock::duration kTightLoop = std::chrono::microseconds(500);
constexpr size_t kCallsInALoop = 4;

class Pool final : public Executor {
 public:
  void set_size(size_t threads) { threads_ = threads; }
  size_t concurrency() const override { return threads_; }

  void parallel_for(size_t count, Task task, void* context) override {
    if (busy_.exchange(true, std::memory_order_acquire)) {
      for (size_t index = 0; index < count; ++index) task(context, index);
      return;
    }
    if (workers_ == nullptr) workers_ = pthreadpool_create(threads_);
    // Idle workers would spin for tens of milliseconds, on cores that the program's next step
    // may need. That is only worth it to a caller who is splitting in a tight loop.
    streak_ = Clock::now() - last_finish_ < kTightLoop ? streak_ + 1 : 0;
    const uint32_t flags = streak_ < kCallsInALoop ? PTHREADPOOL_FLAG_YIELD_WORKERS : 0;
    pthreadpool_parallelize_1d(workers_, task, context, count, flags);
    last_finish_ = Clock::now();
    busy_.store(false, std::memory_order_release);
  }

  /// The workers do not exist in a forked child, so they cannot be joined, only forgotten.
  void forget_workers() {
    workers_ = nullptr;
    busy_.store(false, std::memory_order_relaxed);
  }

 private:
  size_t threads_ = 1;
  std::atomic<bool> busy_ = false;
  pthreadpool_t workers_ = nullptr;
  Clock::time_point last_finish_;
  size_t streak_ = 0;
};

struct Pools {
  Pools() {
    for (size_t index = 0; index < kMostThreads; ++index) by_size[index].set_size(index + 1);
    os::on_every_fork({.in_child = [] {
      for (Pool& pool : instance().by_size) pool.forget_workers();
    }});
  }

  /// Never destroyed, since other threads may still be splitting while the process exits.
  static Pools& instance() {
    static Pools& pools = *new Pools;
    return pools;
  }

  size_t cpus = std::min(os::usable_cpus().value_or(kMostThreads), kMostThreads);
  std::array<Pool, kMostThreads> by_size;
};

}  // namespace

Executor& shared_pool(size_t threads) {
  Pools& pools = Pools::instance();
  return pools.by_size[std::min(threads == 0 ? kDefaultThreads : threads, pools.cpus) - 1];
}

}  // namespace cleave
