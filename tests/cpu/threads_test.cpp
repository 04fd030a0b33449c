// The kernel on real threads. `make test-tsan` runs this under ThreadSanitizer.
#include <gtest/gtest.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <latch>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "cleave/kernel.h"

namespace cleave {
namespace {

using Ints = std::vector<int64_t>;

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
  std::array<std::jthread, 4> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int call = 0; call < 10; ++call) EXPECT_TRUE(columns.split_correctly(shared_pool()));
      release_cached_memory();
    });
  }
}

template <typename Task>
void run_tasks(Executor& executor, size_t count, Task task) {
  executor.parallel_for(
      count, [](void* context, size_t index) { (*static_cast<Task*>(context))(index); }, &task);
}

TEST(Threads, EachTaskRunsOnceAndBeforeTheCallReturns) {
  for (size_t call = 0; call < 20'000; ++call) {
    std::vector<int> runs(call % 7);
    run_tasks(shared_pool(), runs.size(), [&](size_t index) { ++runs.at(index); });
    ASSERT_EQ(runs, std::vector(runs.size(), 1));
  }
}

/// Each of two tasks lasts until the other has begun, so this only returns once a worker has come.
pid_t meet_a_worker(Executor& pool) {
  std::latch both_began(2);
  const pid_t caller = gettid();
  pid_t worker = 0;
  run_tasks(pool, 2, [&](size_t) {
    if (gettid() != caller) worker = gettid();
    both_began.arrive_and_wait();
  });
  return worker;
}

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

TEST(Threads, ACallerDoesNotWaitForAWorkerThatGetsNoCore) {
  Executor& pool = shared_pool(2);
  if (pool.concurrency() < 2) GTEST_SKIP() << "one CPU has no workers";
  alarm(60);
  const pid_t worker = meet_a_worker(pool);
  while (!is_asleep(worker)) poll(nullptr, 0, 1);  // On its way there it holds a lock.

  static std::atomic<bool> is_held;
  const auto hold = [](int) {
    for (is_held = true; is_held;) poll(nullptr, 0, 1);
  };
  ASSERT_NE(std::signal(SIGUSR1, hold), SIG_ERR);
  tgkill(getpid(), worker, SIGUSR1);
  while (!is_held) std::this_thread::yield();
  EXPECT_TRUE(Columns(kCachedBytes, {1, 1}).split_correctly(pool));
  alarm(0);
  is_held = false;
}

/// Forks, and says whether `check` returned true in the child, without a crash or a hang.
template <typename Check>
bool holds_in_a_child(Check check) noexcept {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Threads, AForkedChildStartsItsOwn) {
  const Columns columns(kCachedBytes, {1, 1});
  Executor& pool = shared_pool();
  ASSERT_TRUE(columns.split_correctly(pool));
  EXPECT_TRUE(holds_in_a_child([&] {
    if (pool.concurrency() > 1) meet_a_worker(pool);
    return columns.split_correctly(pool);
  }));
}

TEST(Threads, ACallerWorksAloneIfNoThreadCanStart) {
  const Columns columns(kCachedBytes, {1, 1});
  EXPECT_TRUE(holds_in_a_child([&] {
    pthread_attr_t unaffordable;
    pthread_attr_init(&unaffordable);
    pthread_attr_setstacksize(&unaffordable, SIZE_MAX / 16);
    return pthread_setattr_default_np(&unaffordable) == 0 &&
           columns.split_correctly(shared_pool()) && columns.split_correctly(shared_pool());
  }));
}

}  // namespace
}  // namespace cleave
