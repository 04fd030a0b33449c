// Reading files through a memory map, and replacing them atomically. Failures throw a Refusal.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cleave::onnx {

class InputFile {
 public:
  /// Maps a regular file. A pipe cannot be mapped, so it is read into memory.
  explicit InputFile(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  std::string_view bytes() const { return mapping_.empty() ? piped_ : mapping_; }
  /// Gives the pages read so far back to the system. Views of them stay valid.
  void release_pages() const;

 private:
  std::string_view mapping_;
  std::string piped_;
};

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

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();
  void write_through(std::string_view bytes);

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace cleave::onnx
