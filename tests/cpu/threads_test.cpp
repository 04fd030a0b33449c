// The kernel on real threads. `make test-tsan` runs this under ThreadSanitizer.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "cleave/kernel.h"

namespace cleave {
namespace {

using Ints = std::vector<int64_t>;

/// The shared pool, with its fork and its join restated as atomics, because ThreadSanitizer cannot
/// see those inside the pthreadpool library. They put no order between two tasks.
class VisiblePool final : public Executor {
 public:
  size_t concurrency() const override { return shared_pool().concurrency(); }

  void parallel_for(size_t count, Task task, void* context) override {
    task_ = task;
    context_ = context;
    fork_.store(true, std::memory_order_release);
    shared_pool().parallel_for(count, run_task, this);
    EXPECT_EQ(join_.exchange(0, std::memory_order_acquire), count);
  }

 private:
  static void run_task(void* self, size_t index) {
    auto& pool = *static_cast<VisiblePool*>(self);
    EXPECT_TRUE(pool.fork_.load(std::memory_order_acquire));
    pool.task_(pool.context_, index);
    pool.join_.fetch_add(1, std::memory_order_release);
  }

  Task task_ = nullptr;
  void* context_ = nullptr;
  std::atomic<bool> fork_ = false;
  std::atomic<size_t> join_ = 0;
};

struct ThreadForEachTask final : Executor {
  size_t concurrency() const override { return 5; }
  void parallel_for(size_t count, Task task, void* context) override {
    std::vector<std::jthread> threads;
    for (tasks = 0; tasks < count; ++tasks) threads.emplace_back(task, context, tasks);
  }
  size_t tasks = 0;
};

/// A matrix of counting numbers, so that each element tells where it belongs.
class Columns {
 public:
  Columns(int64_t bytes, const Ints& sizes, bool transposed = false)
      : sizes_(sizes),
        columns_(std::accumulate(sizes.begin(), sizes.end(), int64_t{0})),
        rows_(bytes / kWidth / columns_),
        steps_(transposed ? Ints{1, rows_} : Ints{columns_, 1}),
        input_(rows_ * columns_),
        plan_(*Plan::create(Split{.axis = 1, .split = SplitArgument{sizes}}, ElementType::kInt32,
                            Ints{rows_, columns_}, Ints{steps_[0] * kWidth, steps_[1] * kWidth})) {
    std::iota(input_.begin(), input_.end(), 0);
  }

  bool split_correctly(Executor& executor) const {
    const std::vector<Tensor> pieces = *plan_.run(input_.data(), executor);
    int64_t wrong = 0;
    int64_t start = 0;
    for (size_t piece = 0; piece < pieces.size(); start += sizes_[piece++]) {
      int32_t* element = pieces[piece].elements<int32_t>().data();
      for (int64_t row = 0; row < rows_; ++row) {
        for (int64_t column = start; column < start + sizes_[piece]; ++column) {
          wrong += *element != row * steps_[0] + column * steps_[1];
          *element++ = -1;  // The memory will be reused, and must not pass again as it stands.
        }
      }
    }
    return wrong == 0;
  }

 private:
  static constexpr int64_t kWidth = sizeof(int32_t);
  Ints sizes_;
  int64_t columns_, rows_;
  Ints steps_;
  std::vector<int32_t> input_;
  Plan plan_;
};

constexpr int64_t kCachedBytes = 1'500'007;
constexpr int64_t kStreamedBytes = 12'600'011;

TEST(Threads, AHostsThreadsShareEveryRoutine) {
  for (const int64_t bytes : {kCachedBytes, kStreamedBytes}) {
    for (const Ints& sizes : {Ints{1, 1}, {3, 1, 1}, {2, 2, 1, 80}, {9, 700}, Ints(300, 1)}) {
      for (const bool transposed : {false, true}) {
        ThreadForEachTask executor;
        EXPECT_TRUE(Columns(bytes, sizes, transposed).split_correctly(executor));
        EXPECT_EQ(executor.tasks, 5);
      }
    }
  }
}

TEST(Threads, CallersShareAPlanAndThePool) {
  const Columns columns(kCachedBytes, {1, 1});
  std::array<VisiblePool, 4> pools;
  std::vector<std::jthread> callers;
  callers.reserve(pools.size());
  for (VisiblePool& pool : pools) {
    callers.emplace_back([&] {
      for (int call = 0; call < 10; ++call) EXPECT_TRUE(columns.split_correctly(pool));
      release_cached_memory();
    });
  }
}

TEST(Threads, AForkedChildStartsItsOwn) {
  const Columns columns(kCachedBytes, {1, 1});
  VisiblePool pool;
  ASSERT_TRUE(columns.split_correctly(pool));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(columns.split_correctly(pool) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace cleave
