// Replacing files atomically. Failures throw a Refusal.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "os/descriptor.h"

namespace cleave::os {

/// Whether the path is /dev/stdin or one of its kin: links to whatever a descriptor has open.
bool names_descriptor(const std::filesystem::path& path);
/// Whether the path is a pipe, a device or an open descriptor, which cannot be replaced.
bool is_stream(const std::filesystem::path& path);

/// From now on, a write past the limit on file size fails instead of ending the process.
void survive_file_size_limit();

/// Whether `OutputFile::sign` was called for this file, and nobody has written to it since.
bool is_signed(const std::filesystem::path& path);

/// Appears at its path, whole, on `commit`; until then the path is untouched. A stream is written
/// directly.
class OutputFile {
 public:
  /// A file that is replaced keeps its permissions. A new one gives others no more than `allowed`.
  explicit OutputFile(const std::filesystem::path& path,
                      std::filesystem::perms allowed = std::filesystem::perms::all);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view bytes);
  /// Puts the bytes on the disk, so that `commit` cannot run out of room.
  void sync();
  /// Marks the file as ours, if its file system has extended attributes. Requires `sync`.
  void sign();
  /// Requires `sync`.
  void commit();
  /// Commits the files in order. If one fails, those before it are taken back. What they replaced
  /// returns too, if the file system has hard links.
  static void commit_all(std::span<OutputFile* const> files);

 private:
  void flush();
  void write_through(std::string_view bytes);

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty for a stream.
  bool is_named_ = false;            // Whether the file is at `temporary_` yet.
  std::string buffer_;
  Descriptor descriptor_;
};

}  // namespace cleave::os
