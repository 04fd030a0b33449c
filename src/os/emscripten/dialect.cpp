#include "os/posix/dialect.h"

#include "os/file_calls.h"
#include "os/library.h"

namespace cleave::os {

timespec posix::time_modified(const struct stat& status) { return status.st_mtim; }
timespec posix::time_touched(const struct stat& status) { return status.st_ctim; }

int64_t calls::file_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return posix::nanoseconds(now);
}

// Neither Node.js nor a browser has extended attributes.
void calls::set_mark(const Descriptor& /*file*/, std::string_view /*mark*/) {}
bool calls::has_mark(const Path& /*path*/, std::string_view /*mark*/) { return false; }

std::string library_file(const std::string& name, int version) {
  return "lib" + name + ".so." + std::to_string(version);
}

}  // namespace cleave::os
