#include "onnx/document.h"

#include <fmt/format.h>

#include "base/checked.h"
#include "graph/refusal.h"
#include "onnx/reader.h"
#include "onnx/writer.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

/// How much of a mapped file may be resident at a time while it is copied.
constexpr size_t kBlockSize = size_t{8} << 20;

/// Hands bytes on in blocks, giving the pages of the files behind them back as it goes.
class Stream {
 public:
  Stream(std::function<void(std::string_view)> sink, Document::Progress progress, int64_t total)
      : sink_(std::move(sink)), progress_(std::move(progress)), total_(total) {}

  void send(std::string_view bytes, const InputFile* source) {
    for (size_t at = 0; at < bytes.size(); at += kBlockSize) {
      const std::string_view block = bytes.substr(at, kBlockSize);
      sink_(block);
      sent_ += static_cast<int64_t>(block.size());
      if (sent_ - released_ < static_cast<int64_t>(kBlockSize)) continue;
      released_ = sent_;
      if (source) source->release_pages();
      if (progress_) progress_(sent_, total_);
    }
  }

  int64_t sent() const { return sent_; }

 private:
  std::function<void(std::string_view)> sink_;
  Document::Progress progress_;
  int64_t total_;
  int64_t sent_ = 0;
  int64_t released_ = 0;
};

/// The external tensors of a model, laid out in one new file.
class WeightsFile {
 public:
  WeightsFile(const Model& model, const ExternalFiles& files) {
    for (const Tensor* tensor : external_tensors(model)) {
      ranges_.emplace_back(tensor, files.range_of(*tensor));
      offsets_[ranges_.back().second];
    }
    for (auto& [range, offset] : offsets_) {
      // Runtimes map large tensors in place when they start on a page.
      const int64_t alignment = range.length >= (1 << 16) ? 4096 : 64;
      offset = ceil_div(size_, alignment) * alignment;
      size_ = offset + range.length;
    }
  }

  bool empty() const { return ranges_.empty(); }

  void stream(std::function<void(std::string_view)> sink, Document::Progress progress) const {
    Stream stream(std::move(sink), std::move(progress), size_);
    std::optional<InputFile> source;
    fs::path source_path;
    for (const auto& [range, offset] : offsets_) {
      if (range.file != source_path) source.emplace(source_path = range.file);
      stream.send(std::string(static_cast<size_t>(offset - stream.sent()), '\0'), &*source);
      stream.send(source->bytes().substr(range.offset, range.length), &*source);
    }
  }

  bool equals(const fs::path& path) const {
    if (!fs::is_regular_file(fs::symlink_status(path))) return false;
    if (static_cast<int64_t>(fs::file_size(path)) != size_) return false;
    const InputFile existing(path);
    std::string_view rest = existing.bytes();
    bool is_equal = true;
    stream(
        [&](std::string_view block) {
          is_equal = is_equal && rest.starts_with(block);
          rest.remove_prefix(block.size());
          existing.release_pages();
        },
        {});
    return is_equal;
  }

  Relocations relocations(const std::string& location) const {
    Relocations moved;
    for (const auto& [tensor, range] : ranges_) {
      moved[tensor] = {location, offsets_.at(range), range.length};
    }
    return moved;
  }

 private:
  std::vector<std::pair<const Tensor*, ExternalFiles::Range>> ranges_;
  std::map<ExternalFiles::Range, int64_t> offsets_;
  int64_t size_ = 0;
};

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

bool in_same_folder(const fs::path& a, const fs::path& b) {
  return fs::equivalent(fs::absolute(a).parent_path(), fs::absolute(b).parent_path());
}

}  // namespace

Document::Document(const fs::path& path)
    : path_(path),
      file_(std::make_unique<InputFile>(path)),
      bytes_(file_->bytes()),
      model_(read_model(bytes_)),
      external_(std::in_place, model_, path) {}

Document::Document(std::string_view bytes) : bytes_(bytes), model_(read_model(bytes)) {}

std::optional<Numbers> Document::read_numbers(const Tensor& tensor) const {
  if (!holds_numbers(tensor) || (tensor.external && !external_)) return std::nullopt;
  if (!tensor.external) return decode_numbers(tensor);
  const ExternalFiles::Range range = external_->range_of(tensor);
  const InputFile file(range.file);
  return decode_numbers(tensor, file.bytes().substr(range.offset, range.length));
}

Message Document::encode(const Relocations& relocations) const {
  if (is_changed_ || !relocations.empty()) return write_model(model_, relocations);
  Message unchanged;
  unchanged.add_encoded(bytes_);
  return unchanged;
}

std::string Document::serialize() const {
  const Message message = encode({});
  std::string bytes;
  bytes.reserve(message.size());
  for (const std::string_view chunk : message.chunks()) bytes += chunk;
  return bytes;
}

void Document::save(const fs::path& path, const Progress& progress) const {
  if (external_ && external_->includes(path)) {
    throw Refusal({"file.is-weights", "the output is the model's own weights file",
                   "writing it would destroy the weights", "choose another name", path.string()});
  }
  OutputFile output(path);
  std::optional<OutputFile> new_weights;
  Relocations relocations;
  if (external_ && !is_stream(path) && !in_same_folder(path_, path)) {
    if (const WeightsFile weights(model_, *external_); !weights.empty()) {
      fs::path weights_path = path.string() + ".data";
      for (int suffix = 1; is_taken(weights_path) && !weights.equals(weights_path); ++suffix) {
        weights_path = fmt::format("{}.{}.data", path.string(), suffix);
      }
      if (!is_taken(weights_path)) {
        new_weights.emplace(weights_path);
        weights.stream([&](std::string_view block) { new_weights->write(block); }, progress);
      }
      relocations = weights.relocations(weights_path.filename().string());
    }
  }
  const Message message = encode(relocations);
  Stream stream([&](std::string_view block) { output.write(block); }, progress,
                static_cast<int64_t>(message.size()));
  for (const std::string_view chunk : message.chunks()) stream.send(chunk, file_.get());
  if (new_weights) new_weights->commit();
  output.commit();
}

}  // namespace cleave::onnx
