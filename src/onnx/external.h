// Weights that live in files beside the model.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "graph/model.h"
#include "onnx/files.h"

namespace cleave::onnx {

using namespace ir;

/// The external tensors that the model still holds, each once, in a fixed order.
std::vector<const StoredTensor*> external_tensors(const Model& model);

class ExternalFiles {
 public:
  /// Refuses a location that leaves the model's folder, and a file that is missing or too short.
  ExternalFiles(const Model& model, const std::filesystem::path& model_path);

  struct Range {
    std::filesystem::path file;  ///< With links resolved.
    int64_t offset = 0;
    int64_t length = 0;

    auto operator<=>(const Range&) const = default;
  };
  Range range_of(const StoredTensor& tensor) const;

  /// Whether the path is one of the files.
  bool includes(const std::filesystem::path& path) const;
  /// Whether the locations would hold for a model in a regular file at the path.
  bool are_reached_from(const std::filesystem::path& model_path) const;

 private:
  struct File {
    std::filesystem::path path;
    int64_t size = 0;
  };

  std::filesystem::path folder_;
  std::map<std::string, File> files_;  // By location.
};

}  // namespace cleave::onnx
