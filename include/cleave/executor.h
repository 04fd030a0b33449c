#pragma once

#include <cstddef>

namespace cleave {

/// Where the kernel runs its tasks. A host with threads of its own implements this.
class Executor {
 public:
  using Task = void (*)(void* context, size_t index);

  virtual ~Executor() = default;
  /// How many tasks can run at once.
  virtual size_t concurrency() const = 0;
  /// Calls `task` for each index below `count`, in any order and on any threads, and then returns.
  virtual void parallel_for(size_t count, Task task, void* context) = 0;
};

/// The process's pool of `threads` threads, the caller's included, but no more than it has CPUs.
/// Zero means up to eight. The threads start on first need, and again after a fork. A caller that
/// finds the pool busy works alone rather than wait.
Executor& shared_pool(size_t threads = 0);

}  // namespace cleave
