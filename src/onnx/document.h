#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "graph/model.h"
#include "onnx/external.h"
#include "onnx/files.h"
#include "onnx/tensors.h"

namespace cleave::onnx {

/// A model together with the bytes and files that hold its weights. Failures throw a Refusal.
class Document {
 public:
  explicit Document(const std::filesystem::path& path);
  /// Borrows the bytes. With no folder to look in, external tensors are left as references.
  explicit Document(std::string_view bytes);

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  /// Until this is called, the model is saved byte for byte as it came.
  void mark_changed() { is_changed_ = true; }

  std::optional<Numbers> read_numbers(const StoredTensor& tensor) const;

  using Progress = std::function<void(int64_t bytes_done, int64_t bytes_in_all)>;
  /// Replaces the file atomically. In another folder, external weights are copied to a file whose
  /// name is free or that already holds just those bytes, so no other model loses its weights.
  void save(const std::filesystem::path& path, const Progress& progress) const;
  std::string serialize() const;
  /// The same, with each external weight located from the root of the file system.
  std::string serialize_rooted() const;
  /// The model as it came. It borrows from this document.
  std::unique_ptr<const Document> as_read() const;

 private:
  Message encode(const Relocations& relocations) const;
  std::string joined(const Message& message) const;

  std::unique_ptr<InputFile> file_;
  std::string_view bytes_;
  Model model_;
  std::optional<ExternalFiles> external_;
  bool is_changed_ = false;
};

}  // namespace cleave::onnx
