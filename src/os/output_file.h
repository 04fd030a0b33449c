// Replacing files atomically. Failures throw a Refusal.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/waiting.h"

namespace cleave::os {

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
  /// For a stream whose reader has stalled.
  void call_while_waiting(WhileWaiting call) { while_waiting_ = std::move(call); }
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
  WhileWaiting while_waiting_;
};

}  // namespace cleave::os
