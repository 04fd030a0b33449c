#include "onnx/external.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/refusal.h"
#include "onnx/tensors.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

class Collector {
 public:
  void add(const Graph& graph) {
    for (const Initializer& initializer : graph.initializers) add(*initializer.value->initializer);
    for (const Node* node : graph.nodes) add(node->attributes);
  }

  void add(const std::vector<const Attribute*>& attributes) {
    for (const Attribute* attribute : attributes) {
      for (const StoredTensor* tensor : attribute->tensors) add(*tensor);
      for (const Graph* graph : attribute->graphs) add(*graph);
    }
  }

  std::vector<const StoredTensor*> tensors;

 private:
  void add(const StoredTensor& tensor) {
    if (tensor.external && seen_.insert(&tensor).second) tensors.push_back(&tensor);
    for (const StoredTensor* part : tensor.sparse_parts) add(*part);
  }

  std::unordered_set<const StoredTensor*> seen_;
};

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

fs::path folder_of(const fs::path& file) { return fs::canonical(fs::absolute(file).parent_path()); }

fs::path resolve_location(const StoredTensor& tensor, const fs::path& model_path) {
  const std::string& location = tensor.external->location;
  const auto refuse_escape = [&](std::string_view how_it_leaves) {
    throw Refusal({"external.outside-folder",
                   fmt::format("the weights of '{}' are at '{}', which {}", tensor.name, location,
                               how_it_leaves),
                   "a model may only refer to files in its own folder",
                   "put the weights beside the model, and refer to them by a relative path"});
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    refuse_escape("is not inside the model's folder");
  }
  if (names_descriptor(model_path)) {
    throw Refusal({"external.no-folder",
                   fmt::format("the weights of '{}' are in '{}'", tensor.name, location),
                   "a model that comes through a pipe has no folder in which to look",
                   "name the model's file"});
  }
  const fs::path folder = folder_of(model_path);
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error || !fs::is_regular_file(file)) {
    throw Refusal({"external.missing", fmt::format("the weights file '{}' is missing", location),
                   fmt::format("the tensor '{}' is stored in it", tensor.name),
                   fmt::format("put it in {}", folder.string())});
  }
  // A model hub's cache links both the model and its weights into one folder of blobs.
  if (!is_inside(file, folder) && file.parent_path() != fs::canonical(model_path).parent_path()) {
    refuse_escape("links to a file outside the model's folder");
  }
  return file;
}

}  // namespace

std::vector<const StoredTensor*> external_tensors(const Model& model) {
  Collector collector;
  collector.add(*model.graph);
  for (const Function& function : model.functions) {
    collector.add(*function.body);
    collector.add(function.defaults);
  }
  return std::move(collector.tensors);
}

ExternalFiles::ExternalFiles(const Model& model, const fs::path& model_path) {
  for (const StoredTensor* tensor : external_tensors(model)) {
    const auto [entry, is_new] = files_.try_emplace(tensor->external->location);
    File& file = entry->second;
    if (is_new) {
      file.path = resolve_location(*tensor, model_path);
      folder_ = folder_of(model_path);
      file.size = static_cast<int64_t>(fs::file_size(file.path));
    }
    const Range range = range_of(*tensor);
    if (range.offset > file.size || range.length > file.size - range.offset) {
      throw Refusal({"external.too-short",
                     fmt::format("the weights file '{}' has {} bytes, but '{}' needs {} from "
                                 "offset {}",
                                 entry->first, file.size, tensor->name, range.length, range.offset),
                     "the file is incomplete, is a Git LFS pointer, or belongs to another model",
                     "download or export the weights again"});
    }
  }
}

ExternalFiles::Range ExternalFiles::range_of(const StoredTensor& tensor) const {
  const ExternalData& external = *tensor.external;
  const File& file = files_.at(external.location);
  return {file.path, external.offset,
          external.length.value_or(raw_size(tensor).value_or(file.size - external.offset))};
}

bool ExternalFiles::includes(const fs::path& path) const {
  std::error_code absent;
  return std::ranges::any_of(
      files_, [&](const auto& entry) { return fs::equivalent(entry.second.path, path, absent); });
}

bool ExternalFiles::are_reached_from(const fs::path& model_path) const {
  const auto is_in_folder = [&](const auto& entry) {
    return is_inside(entry.second.path, folder_);
  };
  return files_.empty() || (fs::equivalent(folder_of(model_path), folder_) &&
                            std::ranges::all_of(files_, is_in_folder));
}

}  // namespace cleave::onnx
