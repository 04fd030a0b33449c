#pragma once

#include <cstddef>
#include <optional>

namespace cleave::os {

/// How many CPUs this process may run on, if the system says.
std::optional<size_t> usable_cpus();

/// What to call around a fork. The child has only the thread that forked.
struct ForkHandlers {
  void (*before)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};
void on_every_fork(const ForkHandlers& handlers);

}  // namespace cleave::os
