#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "os/file_calls.h"
#include "os/paths.h"
#include "os/posix/dialect.h"
#include "os/waiting.h"

namespace cleave::os {

namespace fs = std::filesystem;

using posix::number_of;

Descriptor::~Descriptor() {
  if (*this) close(number_of(*this));
}

fs::path real_path(const fs::path& path) { return fs::canonical(path); }

fs::path real_path(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

fs::path absolute_path(const fs::path& path) { return fs::absolute(path); }

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool names_descriptor(const fs::path& path) {
  std::error_code absent;
  const fs::path folder = fs::canonical(fs::absolute(path, absent).parent_path(), absent);
  const bool is_in_proc = folder.native().starts_with("/proc/");
  return folder == "/dev/fd" || (is_in_proc && folder.filename() == "fd") ||
         ((folder == "/dev" || is_in_proc) && fs::is_symlink(path, absent));
}

bool is_stream(const fs::path& path) {
  std::error_code absent;
  return fs::is_other(path, absent) || names_descriptor(path);
}

int64_t posix::nanoseconds(const timespec& time) {
  constexpr int64_t kLatest = INT64_MAX / calls::kSecond - 10;
  return std::clamp<int64_t>(time.tv_sec, -kLatest, kLatest) * calls::kSecond + time.tv_nsec;
}

namespace calls {
namespace {

FileVersion version_in(const struct stat& status) {
  return {static_cast<uint64_t>(status.st_dev),
          status.st_ino,
          static_cast<uint64_t>(status.st_size),
          posix::nanoseconds(posix::time_modified(status)),
          posix::nanoseconds(posix::time_touched(status)),
          status.st_nlink,
          static_cast<fs::perms>(status.st_mode) & fs::perms::all,
          S_ISREG(status.st_mode)};
}

}  // namespace

/// The standard has no name for a quota that is used up, and the remedy is that of a full disk.
std::error_condition last_error() {
  return {errno == EDQUOT ? ENOSPC : errno, std::generic_category()};
}

std::optional<FileVersion> version_of(const Descriptor& file) {
  struct stat status{};
  return fstat(number_of(file), &status) == 0 ? std::optional(version_in(status)) : std::nullopt;
}

std::optional<FileVersion> version_at(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(version_in(status)) : std::nullopt;
}

Descriptor open_to_read(const Path& path, bool waits) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | (waits ? 0 : O_NONBLOCK)));
}

int64_t read(const Descriptor& file, std::span<char> block) {
  return ::read(number_of(file), block.data(), block.size());
}

int64_t read_at(const Descriptor& file, uint64_t offset, std::span<char> block) {
  return posix::uninterrupted([&] {
    return pread(number_of(file), block.data(), block.size(), static_cast<off_t>(offset));
  });
}

Descriptor open_stream(const Path& path) {
  Descriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (stream) posix::stop_blocking(stream);
  return stream;
}

Descriptor create(const Path& path, fs::perms permissions) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         static_cast<mode_t>(permissions)));
}

void copy_permissions(const Path& from, const Descriptor& to) {
  if (const auto file = version_at(from))
    fchmod(number_of(to), static_cast<mode_t>(file->permissions));
}

int64_t write(const Descriptor& file, std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;  // macOS refuses 2 GiB.
  const ssize_t count = ::write(number_of(file), bytes.data(), std::min(bytes.size(), kMostAtOnce));
  if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count;
  pollfd watched{number_of(file), POLLOUT, 0};
  poll(&watched, 1, kMillisecondsBetweenCalls);
  return 0;
}

bool sync(const Descriptor& file) { return fsync(number_of(file)) == 0; }

bool replace(const Path& from, const Path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace calls
}  // namespace cleave::os
