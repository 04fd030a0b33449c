#include "os/input_file.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <system_error>
#include <thread>

#include "base/refusal.h"
#include "os/file_calls.h"

namespace cleave::os {
namespace {

namespace fs = std::filesystem;

using calls::kSecond;

constexpr size_t kBlockSize = size_t{1} << 20;

[[noreturn]] void refuse_reading(const fs::path& path, std::error_condition error) {
  throw Refusal({"file.unreadable", "the file cannot be read", error.message(),
                 error == std::errc::is_a_directory ? "name the .onnx file inside the folder"
                                                    : "check the path and its permissions",
                 path.string()});
}

[[noreturn]] void refuse_changed(const fs::path& path) {
  throw Refusal({"file.changed", "the file has changed since it was first read",
                 "weights are fetched from it when they are needed, and may now be another model's",
                 "lower the model again, and leave its files alone until the result is saved",
                 path.string()});
}

FileVersion version_of(const Descriptor& descriptor, const fs::path& path) {
  const auto version = descriptor ? calls::version_of(descriptor) : std::nullopt;
  if (!version) refuse_reading(path, calls::last_error());
  return *version;
}

/// Two writes within one tick of the file system's clock get the same stamp. Once the tick of the
/// last one is over, any other will show.
void outwait_tick(int64_t stamp) {
  const int64_t end = stamp + (stamp % kSecond == 0 ? 2 * kSecond : 0);  // As coarse as FAT's.
  const int64_t earliest = stamp - kSecond / 50;  // Before that, the stamp is another clock's.
  while (true) {
    const int64_t now = calls::file_clock_ns();
    if (now > end || now < earliest) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool is_named(const FileVersion& file, const fs::path& path) {
  const std::optional<FileVersion> named = calls::version_at(path);
  return named && named->device == file.device && named->inode == file.inode;
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    : path_(path),
      descriptor_(calls::open_to_read(path, /*waits=*/true)),
      version_(version_of(descriptor_, path)) {
  if (version_.is_regular) outwait_tick(version_.touched_ns);
}

InputFile::InputFile(const fs::path& path, const FileVersion& version)
    : path_(path), descriptor_(calls::open_to_read(path, /*waits=*/false)), version_(version) {
  if (!descriptor_ && calls::last_error() == std::errc::no_such_file_or_directory)
    refuse_changed(path);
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

void InputFile::read(uint64_t offset, uint64_t length, const Write& write) const {
  if (length == 0) return check_unchanged();
  const auto at_most_a_block = [](uint64_t size) {
    return static_cast<size_t>(std::min<uint64_t>(size, kBlockSize));
  };
  const auto block = std::make_unique_for_overwrite<char[]>(at_most_a_block(length));
  for (const uint64_t end = offset + length; offset < end;) {
    const int64_t count =
        calls::read_at(descriptor_, offset, {block.get(), at_most_a_block(end - offset)});
    const std::error_condition error = count == 0 ? std::errc::io_error : calls::last_error();
    check_unchanged();
    if (count <= 0) refuse_reading(path_, error);
    write({block.get(), static_cast<size_t>(count)});
    offset += static_cast<uint64_t>(count);
  }
}

std::string InputFile::read_all(size_t limit) const {
  std::string bytes;
  const auto block = std::make_unique_for_overwrite<char[]>(kBlockSize);
  while (const int64_t count = calls::read(descriptor_, {block.get(), kBlockSize})) {
    if (count < 0) refuse_reading(path_, calls::last_error());
    bytes.append(block.get(), static_cast<size_t>(count));
    if (bytes.size() > limit) refuse_reading(path_, std::errc::file_too_large);
  }
  return bytes;
}

}  // namespace cleave::os
