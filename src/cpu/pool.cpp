// The kernel's own threads. On a busy machine a worker may not run for many milliseconds, so a
// caller only invites workers. It takes tasks itself, and waits for none that has not been begun.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

#include "cleave/executor.h"
#include "cpu/units.h"
#include "os/threads.h"

namespace cleave {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kDefaultThreads = 8;  // A few cores saturate memory.
constexpr size_t kMostThreads = 64;
/// A thread looks out for so long before it sleeps. Waking it takes a good part of that.
constexpr Clock::duration kPatience = std::chrono::microseconds(200);

/// A thread that the system refuses is only a worker that never comes.
struct Environment : Eigen::StlThreadEnvironment {
  static EnvThread* CreateThread(std::function<void()> loop) try {
    return new EnvThread(std::move(loop));
  } catch (const std::exception&) {
    return nullptr;
  }
};
using Workers = Eigen::ThreadPoolTempl<Environment>;

class alignas(cpu::kCacheLine) Pool final : public Executor {
 public:
  void set_size(size_t threads) { threads_ = threads; }
  size_t concurrency() const override { return threads_; }

  void parallel_for(size_t count, Task task, void* context) override {
    if (busy_.exchange(true)) {
      for (size_t index = 0; index < count; ++index) task(context, index);
      return;
    }
    call_ = {task, context, count};
    unfinished_ = count;
    unclaimed_ = count;
    // Counted once, or a caller could for ever replace workers that leave while it has no core.
    for (size_t coming = invited_ + 1; coming < std::min(count, threads_); ++coming) invite();
    run_tasks();
    const Clock::time_point deadline = Clock::now() + kPatience;
    while (const size_t left = unfinished_) {
      if (Clock::now() > deadline) unfinished_.wait(left);
    }
    busy_ = false;
  }

  /// The workers do not exist in a forked child, so they cannot be joined, only forgotten.
  void forget_workers() {
    workers_ = nullptr;
    invited_ = unclaimed_ = 0;
    busy_ = false;
  }

 private:
  void invite() {
    if (workers_ == nullptr) {
      workers_ = new Workers(static_cast<int>(threads_ - 1), /*allow_spinning=*/false);
    }
    ++invited_;
    workers_->Schedule([this] { help(); });
  }

  /// Serves whichever calls come, until they pause. Between calls any other thread goes first.
  void help() {
    for (Clock::time_point last = Clock::now(); Clock::now() - last < kPatience;) {
      if (run_tasks()) last = Clock::now();
      std::this_thread::yield();
    }
    --invited_;
    run_tasks();  // A call that has just begun may have counted on this worker.
  }

  /// Says whether it got any. A call cannot end while a task is claimed, so `call_` holds still.
  bool run_tasks() {
    bool got_any = false;
    while (size_t left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      call_.task(call_.context, call_.count - left);
      if (--unfinished_ == 0) unfinished_.notify_one();
      got_any = true;
    }
    return got_any;
  }

  struct Call {
    Task task;
    void* context;
    size_t count;
  };

  size_t threads_ = 1;
  Workers* workers_ = nullptr;
  Call call_{};
  std::atomic<bool> busy_ = false;
  std::atomic<size_t> unclaimed_ = 0;
  std::atomic<size_t> unfinished_ = 0;
  std::atomic<size_t> invited_ = 0;  // Workers that are in `help`, or on their way to it.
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

  std::atomic<size_t> cpus = 0;  // Counted on first use, since a program may pin itself till then.
  std::array<Pool, kMostThreads> by_size;
};

// Made as the library loads. A child would inherit it half made if another thread were at it.
[[maybe_unused]] const Pools& loaded_pools = Pools::instance();

}  // namespace

Executor& shared_pool(size_t threads) {
  Pools& pools = Pools::instance();
  if (pools.cpus == 0)
    pools.cpus = std::min(os::usable_cpus().value_or(kMostThreads), kMostThreads);
  return pools.by_size[std::min<size_t>(threads == 0 ? kDefaultThreads : threads, pools.cpus) - 1];
}

}  // namespace cleave
