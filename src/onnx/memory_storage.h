// Models that are in memory.
#pragma once

#include <utility>

#include "onnx/storage.h"

namespace cleave::onnx {

class MemoryBlob final : public Blob {
 public:
  explicit MemoryBlob(std::string bytes) : owned_(std::move(bytes)), bytes_(owned_) {}
  /// Borrows the bytes.
  explicit MemoryBlob(std::string_view bytes) : bytes_(bytes) {}
  MemoryBlob(const MemoryBlob&) = delete;
  MemoryBlob& operator=(const MemoryBlob&) = delete;

  size_t size() const override { return bytes_.size(); }
  void read(size_t offset, size_t length, const Write& write) const override {
    write(bytes_.substr(offset, length));
  }
  std::optional<std::string_view> in_memory() const override { return bytes_; }

 private:
  std::string owned_;
  std::string_view bytes_;
};

/// Borrows the bytes of a model, whose external tensors are left as references.
class MemorySource final : public Source {
 public:
  explicit MemorySource(std::string_view model) : model_(model) {}

  std::shared_ptr<const Blob> open_model() override { return std::make_shared<MemoryBlob>(model_); }
  std::shared_ptr<const Blob> open_weights(const std::string&, const std::string&) override {
    return nullptr;
  }

 private:
  std::string_view model_;
};

}  // namespace cleave::onnx
