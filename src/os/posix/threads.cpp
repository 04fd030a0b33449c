#include "os/threads.h"

#include <pthread.h>
#include <sched.h>

namespace cleave::os {

std::optional<size_t> usable_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::nullopt;
  return CPU_COUNT(&allowed);
}

void on_every_fork(const ForkHandlers& handlers) {
  pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child);
}

}  // namespace cleave::os
