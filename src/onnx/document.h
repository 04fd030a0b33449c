#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "graph/model.h"
#include "onnx/external.h"
#include "onnx/image.h"
#include "onnx/storage.h"
#include "onnx/tensors.h"

namespace cleave::onnx {

/// A model together with the blobs that hold its weights. The graph is read at once, and weights
/// when they are needed; by then the source may refuse. Failures throw a Refusal.
class Document {
 public:
  explicit Document(Source&& source, const ReadOptions& options = {});
  explicit Document(const std::filesystem::path& path);
  /// Borrows the bytes. With no folder to look in, external tensors are left as references.
  explicit Document(std::string_view bytes);
  /// A part that borrows from another document's model, and keeps it alive.
  Document(std::shared_ptr<const Document> owner, Model part);

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  /// Until this is called, the model is saved byte for byte as it came.
  void mark_changed() { is_changed_ = true; }
  /// A part is saved with a copy of its own external weights, also beside the input's.
  void mark_as_part() { is_changed_ = is_part_ = true; }

  /// Of a tensor's `encoded` bytes, only the headers may be read directly.
  std::optional<std::string> read_numbers(const StoredTensor& tensor) const;
  /// The contents of an external tensor.
  std::string read_external(const StoredTensor& tensor) const;

  using Progress = std::function<void(int64_t bytes_done, int64_t bytes_in_all)>;
  void save(Sink& sink, const Progress& progress = {}) const;
  /// External weights keep their locations.
  std::string serialize() const;
  /// The same, with each external weight located from the root of the file system.
  std::string serialize_rooted() const;
  /// The model as it came.
  std::unique_ptr<const Document> as_read() const;

 private:
  Document(std::shared_ptr<const Image> image, std::shared_ptr<ExternalWeights> external);

  Message encode(const Relocations& relocations) const;
  void stream(const Message& message, const Write& write) const;
  std::string joined(const Message& message) const;

  std::shared_ptr<const Image> image_;
  Model model_;
  std::shared_ptr<ExternalWeights> external_;
  std::shared_ptr<const Document> owner_;
  bool is_changed_ = false;
  bool is_part_ = false;
};

}  // namespace cleave::onnx
