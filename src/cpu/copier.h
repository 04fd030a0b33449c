#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "cleave/executor.h"
#include "cpu/row_walk.h"
#include "cpu/source.h"
#include "cpu/staged_walk.h"
#include "cpu/strided_walk.h"
#include "cpu/traffic.h"
#include "cpu/units.h"
#include "split/layout.h"

namespace cleave::cpu {

/// The sizes at which the copier changes its ways. Tests lower them to reach every way cheaply.
struct Thresholds {
  int64_t bytes_per_thread = 64 * kKiB;
  int64_t streaming_bytes = 12 * kMiB;
  int64_t prefetching_bytes = 5 * kMiB;
};

/// Copies the bytes of the pieces to dense outputs. It chooses a walk, shares it among threads,
/// checks nothing and allocates nothing once made. It keeps no reference to the arguments that it
/// was made from, and any number of threads may run it at once.
class Copier {
 public:
  Copier(const Layout& layout, size_t axis, const Source& source, Thresholds thresholds = {});
  /// For a dense input of which output i gets piece `chosen[i]`, in any order and with repeats.
  Copier(const Layout& layout, std::span<const int64_t> chosen, Thresholds thresholds = {});

  void run(const void* input, void* const* outputs, Executor& executor) const;

 private:
  std::variant<std::monostate, RowWalk, StagedWalk, StridedWalk> walk_;
  int64_t bytes_ = 0;
  Thresholds thresholds_;
  Traffic traffic_ = Traffic::kCached;
};

}  // namespace cleave::cpu
