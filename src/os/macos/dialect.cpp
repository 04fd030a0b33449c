#include "os/posix/dialect.h"

#include <fcntl.h>
#include <mach-o/dyld.h>
#include <sys/socket.h>

#include "os/file_calls.h"
#include "os/library.h"
#include "os/process.h"

// From <sys/xattr.h>, which the cross compiler lacks.
extern "C" ssize_t getxattr(const char*, const char*, void*, size_t, uint32_t, int);
extern "C" int fsetxattr(int, const char*, const void*, size_t, uint32_t, int);
constexpr int kNoFollow = 1;

namespace cleave::os {

timespec posix::time_modified(const struct stat& status) { return status.st_mtimespec; }
timespec posix::time_touched(const struct stat& status) { return status.st_ctimespec; }

std::array<Descriptor, 2> posix::open_socket_pair() {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0) {
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int64_t calls::file_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return posix::nanoseconds(now);
}

void calls::set_mark(const Descriptor& file, std::string_view mark) {
  fsetxattr(posix::number_of(file), kMarkName, mark.data(), mark.size(), 0, 0);
}

bool calls::has_mark(const Path& path, std::string_view mark) {
  std::string found(mark.size(), '\0');
  return getxattr(path.c_str(), kMarkName, found.data(), found.size(), 0, kNoFollow) > 0 &&
         found == mark;
}

std::filesystem::path own_program() {
  uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  _NSGetExecutablePath(path.data(), &size);
  std::error_code unknown;
  return std::filesystem::canonical(path.c_str(), unknown);
}

std::string library_file(const std::string& name, int version) {
  return "lib" + name + "." + std::to_string(version) + ".dylib";
}

}  // namespace cleave::os
