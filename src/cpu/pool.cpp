#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "cleave/executor.h"

namespace cleave {
namespace {

// A few cores saturate memory, and each idle worker spins for a while before it sleeps.
constexpr size_t kDefaultThreads = 8;
constexpr size_t kMostThreads = 64;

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
    pthreadpool_parallelize_1d(workers_, task, context, count, 0);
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
};

struct Pools {
  Pools() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
      cpus = std::min<size_t>(CPU_COUNT(&allowed), kMostThreads);
    }
    for (size_t index = 0; index < kMostThreads; ++index) by_size[index].set_size(index + 1);
    pthread_atfork(nullptr, nullptr, [] {
      for (Pool& pool : instance().by_size) pool.forget_workers();
    });
  }

  /// Never destroyed, since other threads may still be splitting while the process exits.
  static Pools& instance() {
    static Pools& pools = *new Pools;
    return pools;
  }

  size_t cpus = kMostThreads;
  std::array<Pool, kMostThreads> by_size;
};

}  // namespace

Executor& shared_pool(size_t threads) {
  Pools& pools = Pools::instance();
  return pools.by_size[std::min(threads == 0 ? kDefaultThreads : threads, pools.cpus) - 1];
}

}  // namespace cleave
