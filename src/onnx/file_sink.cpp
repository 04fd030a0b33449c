#include "onnx/file_sink.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/refusal.h"
#include "onnx/file_source.h"
#include "onnx/image.h"
#include "onnx/outline.h"
#include "onnx/tensors.h"
#include "os/input_file.h"
#include "os/paths.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

using Files = std::set<fs::path>;

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

bool is_plain_file(const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); }

/// Whether two paths, which need not exist, name one file.
bool is_same_place(const fs::path& a, const fs::path& b) {
  if (os::is_same_file(a, b)) return true;
  return a.filename() == b.filename() &&
         os::is_same_file(os::absolute_path(a).parent_path(), os::absolute_path(b).parent_path());
}

/// Whether the file can stand for a new one with this content and no wider permissions.
bool can_serve(const fs::path& path, const Content& content, fs::perms allowed) {
  constexpr fs::perms kShared = fs::perms::group_read | fs::perms::others_read;
  if (!is_plain_file(path) || fs::file_size(path) != content.size) return false;
  if ((fs::status(path).permissions() & kShared & ~allowed) != fs::perms::none) return false;
  const os::InputFile existing(path);
  bool is_equal = true;
  uint64_t offset = 0;
  content.stream([&](std::string_view block) {
    if (!is_equal) return;
    existing.read(std::exchange(offset, offset + block.size()), block.size(),
                  [&](std::string_view found) {
                    is_equal = is_equal && block.starts_with(found);
                    block.remove_prefix(found.size());
                  });
  });
  return is_equal;
}

/// The files that a model refers to, with links resolved. Most other files give none.
Files weights_of(const fs::path& model) {
  const Image image(FileSource(model).open_model());
  std::set<std::string> locations;
  for_each_tensor(image.bytes(), Part::kModel,
                  [&](std::string_view tensor) { locations.emplace(location_of(tensor)); });
  locations.erase("");
  Files files;
  std::error_code absent;
  for (const std::string& location : locations) {
    files.insert(os::real_path(folder_of(model) / location, absent));
  }
  return files;
}

bool may_be_model(const fs::path& path) {
  if (!fs::is_regular_file(path) || fs::is_empty(path) || os::is_signed(path)) return false;
  bool starts_with_ir_version = false;
  os::InputFile(path).read(
      0, 1, [&](std::string_view first) { starts_with_ir_version = first == "\x08"; });
  return starts_with_ir_version || path.extension() == ".onnx";
}

/// The files that a search gives, or none if it fails: a file is removed only when all is known.
template <typename Search>
Files none_in_doubt(const Search& search) {
  auto found = catch_refusal<Result<Files>>({}, search);
  return found ? *std::move(found) : Files();
}

/// The weights files that an earlier save made for the model at the path.
Files weights_made_for(const fs::path& model) {
  if (!is_plain_file(model)) return {};
  const fs::path folder = folder_of(model);
  const std::string prefix = model.filename().string() + ".";
  Files files = weights_of(model);
  std::erase_if(files, [&](const fs::path& file) {
    return file.parent_path() != folder || !file.filename().string().starts_with(prefix) ||
           !os::is_signed(file);
  });
  return files;
}

/// Those of the files that no model beside `model` refers to, nor that one.
Files unused(Files files, const fs::path& model) {
  const auto spare_those_of = [&](const fs::path& user) {
    if (files.empty() || !may_be_model(user)) return;
    for (const fs::path& used : weights_of(user)) files.erase(used);
  };
  spare_those_of(model);
  if (files.empty()) return files;
  for (const fs::path& other : fs::directory_iterator(folder_of(model))) spare_those_of(other);
  return files;
}

}  // namespace

bool FileSink::open(const Blob& model, const BlobsByLocation& weights) {
  if (model.file()) model_permissions_ = model.file()->permissions;
  bool is_reached =
      model.file() && !os::is_stream(path_) &&
      os::is_same_file(os::absolute_path(path_).parent_path(), model.file()->path.parent_path());
  for (const auto& [location, blob] : weights) {
    const Blob::File* file = blob->file();
    is_reached = is_reached && file && is_inside(file->path, model.file()->path.parent_path());
    if (!file) continue;
    if (os::is_same_file(file->path, path_)) {
      throw Refusal({"file.is-weights", "the output is the model's own weights file",
                     "writing it would destroy the weights", "choose another name",
                     path_.string()});
    }
    input_weights_.insert(file->path);
    weights_permissions_ &= file->permissions;
  }
  if (!os::is_stream(path_)) model_.emplace(path_, model_permissions_);
  return is_reached;
}

std::string FileSink::put_weights(const Content& weights) {
  if (!model_) {
    throw Refusal({"external.no-folder", "the model has weights in other files",
                   "a pipe or a device has no folder to put them in", "write to a file",
                   path_.string()});
  }
  fs::perms allowed = model_permissions_ & weights_permissions_;
  if (fs::exists(path_)) allowed &= fs::status(path_).permissions();
  fs::path path = path_.string() + ".data";
  const auto is_usable = [&] {
    return !is_partners(path) && (!is_taken(path) || can_serve(path, weights, allowed));
  };
  for (int suffix = 1; !is_usable(); ++suffix) {
    path = fmt::format("{}.{}.data", path_.string(), suffix);
  }
  if (!is_taken(path)) {
    weights_.emplace(path, allowed);
    weights.stream([&](std::string_view block) { weights_->write(block); });
    weights_->sync();
    weights_->sign();
  }
  return path.filename().string();
}

void FileSink::put_model(const Content& model) {
  // A stream is opened this late so that a refusal does not wait for its reader.
  if (!model_) model_.emplace(path_);
  model_->call_while_waiting(model.while_waiting);
  model.stream([&](std::string_view block) { model_->write(block); });
  model_->sync();
  if (!partner_) commit({this});
}

void FileSink::save_both(const fs::path& path, const Save& save, const fs::path& other_path,
                         const Save& save_other) {
  if (is_same_place(path, other_path)) {
    throw Refusal({"file.same-output", "both models would go to one file",
                   "the second would replace the first", "give each a name of its own",
                   other_path.string()});
  }
  FileSink sink(path);
  FileSink other(other_path);
  sink.partner_ = &other;
  other.partner_ = &sink;
  // What goes to a stream cannot be taken back, so it goes last.
  if (!os::is_stream(path)) save(sink);
  save_other(other);
  if (os::is_stream(path)) save(sink);
  commit({&other, &sink});
}

bool FileSink::is_partners(const fs::path& file) const {
  return partner_ && (is_same_place(file, partner_->path_) ||
                      (partner_->weights_ && is_same_place(file, partner_->weights_->path())));
}

void FileSink::commit(std::initializer_list<FileSink*> sinks) {
  std::map<const FileSink*, Files> replaced;
  std::vector<os::OutputFile*> staged;
  for (FileSink* sink : sinks) {
    Files own = none_in_doubt([&] { return weights_made_for(sink->path_); });
    std::erase_if(own, [&](const fs::path& file) {
      return sink->input_weights_.contains(file) || sink->is_partners(file);
    });
    if (!own.empty()) replaced[sink] = std::move(own);
    if (sink->weights_) staged.insert(staged.begin(), &*sink->weights_);
    staged.push_back(&*sink->model_);
  }
  os::OutputFile::commit_all(staged);
  std::error_code stays;
  for (const auto& entry : replaced) {
    const auto spare = [&] { return unused(entry.second, entry.first->path_); };
    for (const fs::path& file : none_in_doubt(spare)) fs::remove(file, stays);
  }
}

}  // namespace cleave::onnx
