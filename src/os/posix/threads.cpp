#include "os/threads.h"

#include <pthread.h>

namespace cleave::os {

void on_every_fork(const ForkHandlers& handlers) {
  pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child);
}

}  // namespace cleave::os
