// Takes the place of pool.cpp in a build without threads.
#include "cleave/executor.h"

namespace cleave {
namespace {

class CallersThread final : public Executor {
 public:
  size_t concurrency() const override { return 1; }

  void parallel_for(size_t count, Task task, void* context) override {
    for (size_t index = 0; index < count; ++index) task(context, index);
  }
};

// Made as the library loads. A child would inherit it half made if another thread were at it.
[[maybe_unused]] const Executor& loaded_executor = shared_pool();

}  // namespace

Executor& shared_pool(size_t /*threads*/) {
  static CallersThread& executor = *new CallersThread;  // It outlives every caller.
  return executor;
}

}  // namespace cleave
