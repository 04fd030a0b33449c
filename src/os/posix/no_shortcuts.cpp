// For systems that lack the calls of linux/shortcuts.cpp.
#include <thread>

#include "os/file_calls.h"
#include "os/posix/dialect.h"
#include "os/threads.h"

namespace cleave::os {

Descriptor calls::create_unnamed(const Path& /*folder*/, std::filesystem::perms /*permissions*/) {
  return Descriptor();
}

bool calls::give_name(const Descriptor& /*file*/, const Path& /*path*/) { return false; }

void calls::start_sync(const Descriptor& /*file*/) {}

void posix::stop_blocking(const Descriptor& /*stream*/) {}

void posix::advise_huge_pages(void* /*start*/, size_t /*size*/, bool /*are_wanted*/) {}

std::optional<size_t> usable_cpus() {
  const size_t count = std::thread::hardware_concurrency();
  return count > 0 ? std::optional(count) : std::nullopt;
}

}  // namespace cleave::os
