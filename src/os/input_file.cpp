#include "os/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <memory>
#include <system_error>
#include <thread>

#include "base/refusal.h"

namespace cleave::os {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockSize = size_t{1} << 20;
constexpr int64_t kSecond = 1'000'000'000;

[[noreturn]] void refuse_reading(const fs::path& path, int error) {
  throw Refusal({"file.unreadable", "the file cannot be read",
                 std::generic_category().message(error),
                 error == EISDIR ? "name the .onnx file inside the folder"
                                 : "check the path and its permissions",
                 path.string()});
}

[[noreturn]] void refuse_changed(const fs::path& path) {
  throw Refusal({"file.changed", "the file has changed since it was first read",
                 "weights are fetched from it when they are needed, and may now be another model's",
                 "lower the model again, and leave its files alone until the result is saved",
                 path.string()});
}

int64_t nanoseconds(const timespec& time) {
  constexpr int64_t kLatest = INT64_MAX / kSecond - 10;
  return std::clamp<int64_t>(time.tv_sec, -kLatest, kLatest) * kSecond + time.tv_nsec;
}

FileVersion version_of(const Descriptor& descriptor, const fs::path& path) {
  struct stat status{};
  if (!descriptor || fstat(descriptor.number(), &status) != 0) refuse_reading(path, errno);
  return {status.st_dev,
          status.st_ino,
          static_cast<size_t>(status.st_size),
          nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim),
          status.st_nlink,
          static_cast<fs::perms>(status.st_mode) & fs::perms::all,
          S_ISREG(status.st_mode)};
}

/// Two writes within one tick of the file system's clock get the same stamp. Once the tick of the
/// last one is over, any other will show.
void outwait_tick(int64_t stamp) {
  const int64_t end = stamp + (stamp % kSecond == 0 ? 2 * kSecond : 0);  // As coarse as FAT's.
  const int64_t earliest = stamp - kSecond / 50;  // Before that, the stamp is another clock's.
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
    if (nanoseconds(now) > end || nanoseconds(now) < earliest) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool is_named(const FileVersion& file, const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_dev == file.device &&
         status.st_ino == file.inode;
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    : path_(path),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      version_(version_of(descriptor_, path)) {
  if (version_.is_regular) outwait_tick(version_.touched_ns);
}

InputFile::InputFile(const fs::path& path, const FileVersion& version)
    : path_(path),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      version_(version) {
  if (!descriptor_ && errno == ENOENT) refuse_changed(path);
  check_unchanged();
}

void InputFile::check_unchanged() const {
  const FileVersion now = version_of(descriptor_, path_);
  const auto is_only_renamed = [&] { return now.links != version_.links || !is_named(now, path_); };
  if (now.device != version_.device || now.inode != version_.inode || now.size != version_.size ||
      now.modified_ns != version_.modified_ns ||
      (now.touched_ns != version_.touched_ns && !is_only_renamed())) {
    refuse_changed(path_);
  }
}

void InputFile::read(size_t offset, size_t length, const Write& write) const {
  if (length == 0) return check_unchanged();
  const auto block = std::make_unique_for_overwrite<char[]>(std::min(length, kBlockSize));
  for (const size_t end = offset + length; offset < end;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_.number(), block.get(),
                                 std::min(end - offset, kBlockSize), static_cast<off_t>(offset)));
    const int error = count == 0 ? ENODATA : errno;
    check_unchanged();
    if (count <= 0) refuse_reading(path_, error);
    write({block.get(), static_cast<size_t>(count)});
    offset += static_cast<size_t>(count);
  }
}

std::string InputFile::read_all(size_t limit) const {
  std::string bytes;
  const auto block = std::make_unique_for_overwrite<char[]>(kBlockSize);
  while (const ssize_t count = ::read(descriptor_.number(), block.get(), kBlockSize)) {
    if (count < 0) refuse_reading(path_, errno);
    bytes.append(block.get(), static_cast<size_t>(count));
    if (bytes.size() > limit) refuse_reading(path_, EFBIG);
  }
  return bytes;
}

}  // namespace cleave::os
