#include "os/threads.h"

#include "os/windows/handles.h"

namespace cleave::os {

std::optional<size_t> usable_cpus() {
  const size_t count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return count > 0 ? std::optional(count) : std::nullopt;
}

/// Windows never forks.
void on_every_fork(const ForkHandlers& /*handlers*/) {}

}  // namespace cleave::os
