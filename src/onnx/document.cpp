#include "onnx/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/refusal.h"
#include "onnx/file_source.h"
#include "onnx/memory_storage.h"
#include "onnx/reader.h"
#include "onnx/writer.h"

namespace cleave::onnx {
namespace {

constexpr size_t kBytesPerReport = size_t{8} << 20;

/// The same content, which tells `progress` how far it has come.
Content reporting(const Content& content, const Document::Progress& progress) {
  if (!progress) return content;
  const auto sent = std::make_shared<uint64_t>();
  const auto report = [sent, &progress, total = content.size] {
    progress(static_cast<int64_t>(*sent), static_cast<int64_t>(total));
  };
  const auto stream = [content, sent, report](const Write& write) {
    *sent = 0;
    content.stream([&](std::string_view bytes) {
      while (!bytes.empty()) {
        const size_t size =
            std::min(bytes.size(), kBytesPerReport - static_cast<size_t>(*sent % kBytesPerReport));
        write(bytes.substr(0, size));
        bytes.remove_prefix(size);
        *sent += size;
        if (*sent % kBytesPerReport == 0) report();
      }
    });
  };
  return {content.size, stream, report};
}

}  // namespace

Document::Document(Source&& source, const ReadOptions& options)
    : image_(std::make_shared<Image>(source.open_model(), options)),
      model_(read_model(image_->bytes())),
      external_(std::make_shared<ExternalWeights>(model_, source)) {
  external_->hold(options, image_->bytes().size());
}

Document::Document(const std::filesystem::path& path) : Document(FileSource(path)) {}

Document::Document(std::string_view bytes) : Document(MemorySource(bytes)) {}

Document::Document(std::shared_ptr<const Image> image, std::shared_ptr<ExternalWeights> external)
    : image_(std::move(image)),
      model_(read_model(image_->bytes())),
      external_(std::move(external)) {}

Document::Document(std::shared_ptr<const Document> owner, Model part)
    : image_(owner->image_),
      model_(std::move(part)),
      external_(owner->external_),
      owner_(std::move(owner)) {
  mark_as_part();
}

std::unique_ptr<const Document> Document::as_read() const {
  return std::unique_ptr<const Document>(new Document(image_, external_));
}

std::optional<std::string> Document::read_numbers(const StoredTensor& tensor) const {
  if (!holds_numbers(tensor)) return std::nullopt;
  if (tensor.external) {
    if (external_->blobs().empty()) return std::nullopt;
    return read_external(tensor);
  }
  if (tensor.encoded.size() <= kLongestUnskipped) return decode_numbers(tensor);
  const std::string encoded = joined(Message::verbatim(tensor.encoded));
  StoredTensor fetched = tensor;
  fetched.encoded = encoded;
  return decode_numbers(fetched);
}

std::string Document::read_external(const StoredTensor& tensor) const {
  const ExternalWeights::Extent extent = external_->extent_of(tensor);
  const auto read = [&](const Write& write) { external_->read(extent, write); };
  return Content{static_cast<uint64_t>(extent.length), read}.joined();
}

Message Document::encode(const Relocations& relocations) const {
  if (is_changed_ || !relocations.empty()) return write_model(model_, relocations);
  return Message::verbatim(image_->bytes());
}

void Document::stream(const Message& message, const Write& write) const {
  for (const std::string_view chunk : message.chunks()) image_->read(chunk, write);
}

std::string Document::joined(const Message& message) const {
  return Content{message.size(), [&](const Write& write) { stream(message, write); }}.joined();
}

std::string Document::serialize() const { return joined(encode({})); }

std::string Document::serialize_rooted() const {
  external_->check_unchanged();
  Relocations relocations;
  for (const StoredTensor* tensor : external_tensors(model_)) {
    const ExternalWeights::Extent extent = external_->extent_of(*tensor);
    const Blob::File* file = external_->blob_of(extent).file();
    if (!file) {
      throw Refusal({"model.no-folder",
                     fmt::format("the weights of '{}' are not in a file", tensor->name),
                     "a runtime is to find them by their path", "save the model first"});
    }
    if (!std::filesystem::equivalent(file->path.root_path(), "/")) {
      throw Refusal({"model.no-folder",
                     fmt::format("the weights of '{}' are on another drive", tensor->name),
                     "a runtime is to find them from the root of the current one",
                     "change to that drive first"});
    }
    relocations[tensor] = {file->path.relative_path().generic_string(), extent.offset,
                           extent.length};
  }
  return joined(encode(relocations));
}

void Document::save(Sink& sink, const Progress& progress) const {
  external_->check_opened();
  const bool shares_weights = sink.open(image_->blob(), external_->blobs()) && !is_part_;
  Relocations relocations;
  if (const PackedWeights weights(model_, *external_); !shares_weights && !weights.empty()) {
    const Content content{static_cast<uint64_t>(weights.size()),
                          [&](const Write& write) { weights.stream(write); }};
    relocations = weights.relocations(sink.put_weights(reporting(content, progress)));
  }
  const Message message = encode(relocations);
  if (message.size() >= kLargestProtobuf && image_->bytes().size() < kLargestProtobuf) {
    throw Refusal({"limit.file-size", fmt::format("the lowered model has {} bytes", message.size()),
                   "protobuf reads less than 2 GiB", "save the input with external data first"});
  }
  const Content content{message.size(), [&](const Write& write) {
                          stream(message, write);
                          if (shares_weights) external_->check_unchanged();
                        }};
  sink.put_model(reporting(content, progress));
}

}  // namespace cleave::onnx
