// Reading files through a memory map, and replacing them atomically. Failures throw a Refusal.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>

namespace cleave::onnx {

constexpr size_t kLargestProtobuf = size_t{1} << 31;

class InputFile {
 public:
  /// Maps a regular file. A pipe cannot be mapped, so it is read into memory.
  explicit InputFile(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  std::string_view bytes() const { return mapping_.empty() ? piped_ : mapping_; }
  /// Refuses a range that the file no longer has.
  std::string_view bytes(size_t offset, size_t length) const;
  /// Every few megabytes, gives the pages read so far back to the system. Views of them stay valid.
  void note_read(size_t bytes) const;
  /// Until this is called the system reads nothing ahead, since that would mostly be weights.
  void read_ahead() const;

 private:
  void advise(int advice) const;

  std::filesystem::path path_;
  std::string_view mapping_;
  std::string piped_;
  mutable std::atomic<size_t> read_since_release_ = 0;
};

/// Whether the path is /dev/stdin or one of its kin: links to whatever a descriptor has open.
bool names_descriptor(const std::filesystem::path& path);
/// Whether the path is a pipe, a device or an open descriptor, which cannot be replaced.
bool is_stream(const std::filesystem::path& path);

/// Appears at its path, whole, on `commit`; until then the path is untouched. A stream is written
/// directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view bytes);
  /// Puts the bytes on the disk, so that `commit` cannot run out of room.
  void sync();
  /// Requires `sync`.
  void commit();

 private:
  void flush();
  void write_through(std::string_view bytes);

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty for a stream.
  bool is_named_ = false;            // Whether the file is at `temporary_` yet.
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace cleave::onnx
