// Reading files that others may change meanwhile. Failures throw a Refusal.
//
// Files are read, never mapped: a mapping shows later writes, and faults once the file is shorter.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "os/descriptor.h"

namespace cleave::os {

/// Takes bytes, a block at a time.
using Write = std::function<void(std::string_view)>;

/// One state of one file.
struct FileVersion {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t touched_ns = 0;  ///< Cannot be set back, but a new name or mode moves it too.
  uint64_t links = 0;
  std::filesystem::perms permissions{};
  bool is_regular = false;
};

/// A file as it was when it was opened. It outlives its name.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  /// Opens a file again. Refuses unless it is still that version.
  InputFile(const std::filesystem::path& path, const FileVersion& version);

  const FileVersion& version() const { return version_; }
  /// For a regular file. Refuses once it has changed, even if `length` is 0, and before `write`
  /// sees a byte of the change.
  void read(uint64_t offset, uint64_t length, const Write& write) const;
  /// For any file, and for pipes. Refuses more than `limit` bytes.
  std::string read_all(size_t limit = SIZE_MAX) const;

 private:
  void check_unchanged() const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  FileVersion version_;
};

}  // namespace cleave::os
