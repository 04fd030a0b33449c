#pragma once

#include "onnx/storage.h"

namespace cleave::onnx {

/// A model in a file or a pipe. Refuses weights that are missing or outside the model's folder.
class FileSource final : public Source {
 public:
  explicit FileSource(std::filesystem::path path) : path_(std::move(path)) {}

  std::shared_ptr<const Blob> open_model() override;
  std::shared_ptr<const Blob> open_weights(const std::string& location,
                                           const std::string& tensor) override;

 private:
  std::filesystem::path path_;
  std::map<std::filesystem::path, std::shared_ptr<const Blob>> weights_;
};

/// The folder that has the name of `file` in it, with links resolved.
std::filesystem::path folder_of(const std::filesystem::path& file);
/// Whether the file is in the folder or below. Requires resolved paths.
bool is_inside(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace cleave::onnx
