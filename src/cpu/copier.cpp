#include "cpu/copier.h"

#include <algorithm>

#include "cpu/gather.h"

namespace cleave::cpu {
namespace {

// Tasks this long cost nothing to hand out, and let one thread take over from a delayed one.
constexpr int64_t kTaskBytes = 4 * kMiB;

Traffic traffic_of(int64_t bytes, const Thresholds& thresholds) {
  if (bytes >= thresholds.streaming_bytes) return Traffic::kStreamed;
  return bytes >= thresholds.prefetching_bytes ? Traffic::kPrefetched : Traffic::kCached;
}

template <typename Walk>
struct Work {
  const Walk& walk;
  const std::byte* input;
  void* const* outputs;
  int64_t tasks;
  Traffic traffic;

  void copy(int64_t begin, int64_t end) const {
    walk.copy(input, outputs, begin, end);
    if (traffic == Traffic::kStreamed) finish_streaming();
  }

  int64_t border(int64_t task) const {
    return walk.steps() / tasks * task + std::min(task, walk.steps() % tasks);
  }

  void run(Executor& executor) {
    if (tasks == 1) return copy(0, walk.steps());
    const auto run_task = [](void* context, size_t index) {
      const auto& work = *static_cast<const Work*>(context);
      const auto task = static_cast<int64_t>(index);
      work.copy(work.border(task), work.border(task + 1));
    };
    executor.parallel_for(static_cast<size_t>(tasks), run_task, this);
  }
};

}  // namespace

Copier::Copier(const Layout& layout, size_t axis, const Source& source, Thresholds thresholds)
    : bytes_(layout.total_bytes()), thresholds_(thresholds) {
  if (bytes_ == 0) return;
  traffic_ = traffic_of(bytes_, thresholds_);
  if (const std::optional<int64_t> row_stride = row_stride_of(layout, axis, source)) {
    walk_.emplace<RowWalk>(layout, *row_stride, traffic_);
  } else if (Collapsed collapsed(source, axis); StagedWalk::suits(layout, collapsed)) {
    walk_.emplace<StagedWalk>(layout, std::move(collapsed), traffic_);
  } else {
    walk_.emplace<StridedWalk>(layout, collapsed, traffic_);
  }
}

Copier::Copier(const Layout& layout, std::span<const int64_t> chosen, Thresholds thresholds)
    : thresholds_(thresholds) {
  for (const int64_t piece : chosen) bytes_ += layout.piece_bytes(piece);
  traffic_ = traffic_of(bytes_, thresholds_);
  if (bytes_ != 0) walk_.emplace<RowWalk>(layout, layout.row_bytes(), traffic_, chosen);
}

void Copier::run(const void* input, void* const* outputs, Executor& executor) const {
  int64_t tasks = 1;
  if (bytes_ >= 2 * thresholds_.bytes_per_thread) {
    const int64_t threads = std::min(static_cast<int64_t>(executor.concurrency()),
                                     bytes_ / thresholds_.bytes_per_thread);
    if (threads > 1) tasks = threads * std::max<int64_t>(bytes_ / threads / kTaskBytes, 1);
  }
  const auto* const from = static_cast<const std::byte*>(input);
  if (const auto* rows = std::get_if<RowWalk>(&walk_)) {
    Work<RowWalk>{*rows, from, outputs, tasks, traffic_}.run(executor);
  } else if (const auto* staged = std::get_if<StagedWalk>(&walk_)) {
    Work<StagedWalk>{*staged, from, outputs, tasks, traffic_}.run(executor);
  } else if (const auto* strided = std::get_if<StridedWalk>(&walk_)) {
    Work<StridedWalk>{*strided, from, outputs, tasks, traffic_}.run(executor);
  }
}

}  // namespace cleave::cpu
