#include "os/posix/dialect.h"

#include <sys/socket.h>
#include <sys/xattr.h>

#include "os/file_calls.h"
#include "os/library.h"
#include "os/process.h"

namespace cleave::os {

timespec posix::time_modified(const struct stat& status) { return status.st_mtim; }
timespec posix::time_touched(const struct stat& status) { return status.st_ctim; }

std::array<Descriptor, 2> posix::open_socket_pair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int64_t calls::file_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return posix::nanoseconds(now);
}

void calls::set_mark(const Descriptor& file, std::string_view mark) {
  fsetxattr(posix::number_of(file), kMarkName, mark.data(), mark.size(), 0);
}

bool calls::has_mark(const Path& path, std::string_view mark) {
  std::string found(mark.size(), '\0');
  return lgetxattr(path.c_str(), kMarkName, found.data(), found.size()) > 0 && found == mark;
}

std::filesystem::path own_program() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
}

std::string library_file(const std::string& name, int version) {
  return "lib" + name + ".so." + std::to_string(version);
}

}  // namespace cleave::os
