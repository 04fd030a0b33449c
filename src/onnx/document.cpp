#include "onnx/document.h"

#include <fmt/format.h>

#include <utility>

#include "base/checked.h"
#include "base/refusal.h"
#include "onnx/reader.h"
#include "onnx/writer.h"

namespace cleave::onnx {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockSize = size_t{8} << 20;

/// Hands bytes on in blocks, so that the files behind them can give their pages back.
class Stream {
 public:
  Stream(std::function<void(std::string_view)> sink, Document::Progress progress, int64_t total)
      : sink_(std::move(sink)), progress_(std::move(progress)), total_(total) {}

  void send(std::string_view bytes, const InputFile* source) {
    for (size_t at = 0; at < bytes.size(); at += kBlockSize) {
      const std::string_view block = bytes.substr(at, kBlockSize);
      sink_(block);
      if (source) source->note_read(block.size());
      const size_t before = std::exchange(sent_, sent_ + block.size());
      if (progress_ && before / kBlockSize != sent_ / kBlockSize) progress_(sent(), total_);
    }
  }

  int64_t sent() const { return static_cast<int64_t>(sent_); }

 private:
  std::function<void(std::string_view)> sink_;
  Document::Progress progress_;
  int64_t total_;
  size_t sent_ = 0;
};

/// The external tensors of a model, laid out in one new file. Bytes that they share stay shared.
class WeightsFile {
 public:
  WeightsFile(const Model& model, const ExternalFiles& files) {
    std::multimap<ExternalFiles::Range, const StoredTensor*> sorted;
    for (const StoredTensor* tensor : external_tensors(model))
      sorted.emplace(files.range_of(*tensor), tensor);
    for (const auto& [range, tensor] : sorted) {
      Span& span = span_for(range);
      const int64_t inset = range.offset - span.source.offset;
      span.source.length = std::max(span.source.length, inset + range.length);
      places_[tensor] = {"", span.offset + inset, range.length};
    }
  }

  bool empty() const { return spans_.empty(); }

  void stream(std::function<void(std::string_view)> sink, Document::Progress progress) const {
    Stream stream(std::move(sink), std::move(progress), size());
    std::optional<InputFile> source;
    fs::path source_path;
    for (const auto& [range, offset] : spans_) {
      if (range.file != source_path) source.emplace(source_path = range.file).read_ahead();
      stream.send(std::string(static_cast<size_t>(offset - stream.sent()), '\0'), nullptr);
      stream.send(source->bytes(range.offset, range.length), &*source);
    }
  }

  bool equals(const fs::path& path) const {
    if (!fs::is_regular_file(fs::symlink_status(path))) return false;
    if (static_cast<int64_t>(fs::file_size(path)) != size()) return false;
    const InputFile existing(path);
    existing.read_ahead();
    std::string_view rest = existing.bytes(0, size());
    bool is_equal = true;
    stream(
        [&](std::string_view block) {
          is_equal = is_equal && rest.starts_with(block);
          rest.remove_prefix(block.size());
          existing.note_read(block.size());
        },
        {});
    return is_equal;
  }

  Relocations relocations(const std::string& location) const {
    Relocations moved = places_;
    for (auto& entry : moved) entry.second.location = location;
    return moved;
  }

 private:
  struct Span {
    ExternalFiles::Range source;
    int64_t offset;
  };

  int64_t size() const { return empty() ? 0 : spans_.back().offset + spans_.back().source.length; }

  /// The last span if the range starts inside it, and otherwise a new one.
  Span& span_for(const ExternalFiles::Range& range) {
    const ExternalFiles::Range* last = empty() ? nullptr : &spans_.back().source;
    if (last && last->file == range.file && range.offset < last->offset + last->length) {
      return spans_.back();
    }
    // Runtimes map large tensors in place when they start on a page.
    const int64_t alignment = range.length >= (1 << 16) ? 4096 : 64;
    return spans_.emplace_back(Span{range, ceil_div(size(), alignment) * alignment});
  }

  std::vector<Span> spans_;
  Relocations places_;
};

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

}  // namespace

Document::Document(const fs::path& path)
    : file_(std::make_unique<InputFile>(path)),
      bytes_(file_->bytes()),
      model_(read_model(bytes_, [this](size_t bytes) { file_->note_read(bytes); })),
      external_(std::in_place, model_, path) {}

Document::Document(std::string_view bytes) : bytes_(bytes), model_(read_model(bytes)) {}

std::optional<Numbers> Document::read_numbers(const StoredTensor& tensor) const {
  if (!holds_numbers(tensor) || (tensor.external && !external_)) return std::nullopt;
  if (!tensor.external) {
    constexpr size_t kMappedAtOnce = size_t{64} << 10;
    if (file_ && !tensor.encoded.empty()) file_->note_read(kMappedAtOnce);
    return decode_numbers(tensor);
  }
  const ExternalFiles::Range range = external_->range_of(tensor);
  const InputFile file(range.file);
  return decode_numbers(tensor, file.bytes(range.offset, range.length));
}

Message Document::encode(const Relocations& relocations) const {
  if (file_) file_->read_ahead();
  if (is_changed_ || !relocations.empty()) return write_model(model_, relocations);
  return Message::verbatim(bytes_);
}

std::string Document::joined(const Message& message) const {
  std::string bytes;
  bytes.reserve(message.size());
  Stream stream([&](std::string_view block) { bytes += block; }, {}, 0);
  for (const std::string_view chunk : message.chunks()) stream.send(chunk, file_.get());
  return bytes;
}

std::string Document::serialize() const { return joined(encode({})); }

std::string Document::serialize_rooted() const {
  Relocations relocations;
  for (const StoredTensor* tensor : external_tensors(model_)) {
    if (!external_) {
      throw Refusal({"model.no-folder",
                     fmt::format("the weights of '{}' are in another file", tensor->name),
                     "a model in memory has no folder to find that in", "give the model's path"});
    }
    const auto [file, offset, length] = external_->range_of(*tensor);
    relocations[tensor] = {file.relative_path().string(), offset, length};
  }
  return joined(encode(relocations));
}

std::unique_ptr<const Document> Document::as_read() const {
  auto original = std::make_unique<Document>(bytes_);
  original->external_ = external_;
  return original;
}

void Document::save(const fs::path& path, const Progress& progress) const {
  if (external_ && external_->includes(path)) {
    throw Refusal({"file.is-weights", "the output is the model's own weights file",
                   "writing it would destroy the weights", "choose another name", path.string()});
  }
  OutputFile output(path);
  std::optional<OutputFile> new_weights;
  Relocations relocations;
  if (external_ && !is_stream(path) && !external_->are_reached_from(path)) {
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
  if (message.size() >= kLargestProtobuf && bytes_.size() < kLargestProtobuf) {
    throw Refusal({"limit.file-size", fmt::format("the lowered model has {} bytes", message.size()),
                   "protobuf reads less than 2 GiB", "save the input with external data first"});
  }
  Stream stream([&](std::string_view block) { output.write(block); }, progress,
                static_cast<int64_t>(message.size()));
  for (const std::string_view chunk : message.chunks()) stream.send(chunk, file_.get());
  if (new_weights) new_weights->sync();
  output.sync();
  if (new_weights) new_weights->commit();
  try {
    output.commit();
  } catch (const Refusal&) {
    if (new_weights) fs::remove(new_weights->path());
    throw;
  }
}

}  // namespace cleave::onnx
