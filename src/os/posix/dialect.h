// What POSIX leaves to each system, beside the marks and the clock of file_calls.h.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "os/descriptor.h"

namespace cleave::os::posix {

inline int number_of(const Descriptor& file) { return static_cast<int>(file.number()); }

/// Repeats a call for as long as signals interrupt it.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int64_t nanoseconds(const timespec& time);

timespec time_modified(const struct stat& status);
timespec time_touched(const struct stat& status);

/// Two connected sockets that no child inherits. They are empty after a failure.
std::array<Descriptor, 2> open_socket_pair();

// Shortcuts, which a system may lack.

/// Makes a write to a full pipe return at once, if that affects no other process.
void stop_blocking(const Descriptor& stream);
void advise_huge_pages(void* start, size_t size, bool are_wanted);

}  // namespace cleave::os::posix
