#include "onnx/file_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/refusal.h"
#include "onnx/memory_storage.h"
#include "os/input_file.h"
#include "os/paths.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

/// Stays open, so that the output may take its name.
class ModelFile final : public Blob {
 public:
  ModelFile(os::InputFile opened, const fs::path& path)
      : opened_(std::move(opened)),
        file_{folder_of(path) / path.filename(), opened_.version().permissions} {}

  uint64_t size() const override { return opened_.version().size; }
  void read(uint64_t offset, uint64_t length, const Write& write) const override {
    opened_.read(offset, length, write);
  }
  const File* file() const override { return &file_; }

 private:
  os::InputFile opened_;
  File file_;
};

/// Is opened for each read, since a model may have more of these than a process may keep open.
class WeightsFile final : public Blob {
 public:
  explicit WeightsFile(const fs::path& path)
      : version_(os::InputFile(path).version()), file_{path, version_.permissions} {}

  uint64_t size() const override { return version_.size; }
  void read(uint64_t offset, uint64_t length, const Write& write) const override {
    os::InputFile(file_.path, version_).read(offset, length, write);
  }
  const File* file() const override { return &file_; }

 private:
  os::FileVersion version_;
  File file_;
};

fs::path resolve_location(const std::string& location, const std::string& tensor,
                          const fs::path& model_path) {
  const auto refuse_escape = [&](std::string_view how_it_leaves) {
    throw Refusal(
        {"external.outside-folder",
         fmt::format("the weights of '{}' are at '{}', which {}", tensor, location, how_it_leaves),
         "a model may only refer to files in its own folder",
         "put the weights beside the model, and refer to them by a relative path"});
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    refuse_escape("is not inside the model's folder");
  }
  if (os::names_descriptor(model_path)) {
    throw Refusal({"external.no-folder",
                   fmt::format("the weights of '{}' are in '{}'", tensor, location),
                   "a model that comes through a pipe has no folder in which to look",
                   "name the model's file"});
  }
  const fs::path folder = folder_of(model_path);
  std::error_code error;
  fs::path file = os::real_path(folder / relative, error);
  if (error || !fs::is_regular_file(file)) {
    throw Refusal({"external.missing", fmt::format("the weights file '{}' is missing", location),
                   fmt::format("the tensor '{}' is stored in it", tensor),
                   fmt::format("put it in {}", folder.string())});
  }
  // A model hub's cache links both the model and its weights into one folder of blobs.
  if (!is_inside(file, folder) && file.parent_path() != os::real_path(model_path).parent_path()) {
    refuse_escape("links to a file outside the model's folder");
  }
  return file;
}

}  // namespace

fs::path folder_of(const fs::path& file) {
  return os::real_path(os::absolute_path(file).parent_path());
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

std::shared_ptr<const Blob> FileSource::open_model() {
  os::InputFile opened(path_);
  if (opened.version().is_regular) return std::make_shared<ModelFile>(std::move(opened), path_);
  return std::make_shared<MemoryBlob>(opened.read_all(kLargestProtobuf));
}

std::shared_ptr<const Blob> FileSource::open_weights(const std::string& location,
                                                     const std::string& tensor) {
  const fs::path path = resolve_location(location, tensor, path_);
  std::shared_ptr<const Blob>& blob = weights_[path];
  if (!blob) blob = std::make_shared<WeightsFile>(path);
  return blob;
}

}  // namespace cleave::onnx
