#pragma once

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cleave/executor.h"
#include "cpu/units.h"

namespace cleave::ort {

/// Whether the session's idle threads spin. If not, each use must wake them.
enum class Workers : uint8_t { kSpinning, kAsleep };

inline Workers workers_of(Ort::ConstSessionOptions options) {
  const bool are_asleep =
      options.GetConfigEntryOrDefault("session.intra_op.allow_spinning", "1") == "0";
  return are_asleep ? Workers::kAsleep : Workers::kSpinning;
}

/// The session's intra-op threads, as many of them as are worth calling on to copy `bytes`.
class SessionThreads final : public Executor {
 public:
  SessionThreads(const Ort::KernelContext& context, Workers workers, int64_t bytes)
      : context_(context), workers_(workers), bytes_(static_cast<size_t>(bytes)) {}

  /// The API does not say how many threads there are, so this goes by the default pool. They may
  /// start late, and several tasks for each let the caller make up for that in a long copy.
  size_t concurrency() const override {
    const size_t least_share =
        workers_ == Workers::kAsleep ? kBytesWorthWaking : kBytesWorthSharing;
    const size_t threads = std::clamp<size_t>(bytes_ / least_share, 1, shared_pool().concurrency());
    return threads * std::clamp<size_t>(bytes_ / threads / kBytesWorthWaking, 1, kMostTasksEach);
  }

  void parallel_for(size_t count, Task task, void* data) override {
    context_.ParallelFor(task, count, 0, data);
  }

 private:
  // What one thread copies while a task reaches another: about 2 µs, or 10 µs if that one sleeps.
  static constexpr size_t kBytesWorthSharing = 128 * cpu::kKiB;
  static constexpr size_t kBytesWorthWaking = 512 * cpu::kKiB;
  static constexpr size_t kMostTasksEach = 4;

  const Ort::KernelContext& context_;
  Workers workers_;
  size_t bytes_;
};

}  // namespace cleave::ort
