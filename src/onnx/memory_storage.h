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

  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, uint64_t length, const Write& write) const override {
    write(bytes_.substr(static_cast<size_t>(offset), static_cast<size_t>(length)));
  }
  std::optional<std::string_view> in_memory() const override { return bytes_; }

 private:
  std::string owned_;
  std::string_view bytes_;
};

/// Borrows the views that it is given.
class MemorySource final : public Source {
 public:
  /// The model alone. Its external tensors are left as references.
  explicit MemorySource(std::shared_ptr<const Blob> model) : model_(std::move(model)) {}
  explicit MemorySource(std::string_view model)
      : MemorySource(std::make_shared<MemoryBlob>(model)) {}
  /// With its weights, by the locations that it names. Refuses one that is missing.
  MemorySource(std::string_view model, std::map<std::string, std::string_view> weights)
      : model_(std::make_shared<MemoryBlob>(model)), weights_(std::move(weights)) {}

  std::shared_ptr<const Blob> open_model() override { return model_; }
  std::shared_ptr<const Blob> open_weights(const std::string& location,
                                           const std::string& tensor) override;

 private:
  std::shared_ptr<const Blob> model_;
  std::optional<std::map<std::string, std::string_view>> weights_;
};

class MemorySink final : public Sink {
 public:
  /// `location` is what the model is to call its weights.
  explicit MemorySink(std::string location) : location_(std::move(location)) {}

  bool open(const Blob& /*model*/, const BlobsByLocation& /*weights*/) override { return false; }
  std::string put_weights(const Content& weights) override;
  void put_model(const Content& model) override;

  const std::string& model() const { return model_; }
  /// Empty if the model has no external ones.
  const std::string& weights() const { return weights_; }

 private:
  std::string location_;
  std::string model_;
  std::string weights_;
};

}  // namespace cleave::onnx
