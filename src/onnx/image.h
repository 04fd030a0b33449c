#pragma once

#include <vector>

#include "onnx/storage.h"
#include "os/memory.h"

namespace cleave::onnx {

/// A model's bytes in memory, but for the contents of its large tensors. Those are holes, which
/// cost no memory and read as zeros. So views can stand for weights, and `read` fetches them.
class Image {
 public:
  /// Leaves no holes if the blob is small enough to be held.
  explicit Image(std::shared_ptr<const Blob> blob, const ReadOptions& options = {});

  const Blob& blob() const { return *blob_; }
  std::string_view bytes() const { return bytes_; }
  /// Passes on the bytes that a view stands for, whether it is of this image or of other memory.
  void read(std::string_view view, const Write& write) const;

 private:
  std::shared_ptr<const Blob> blob_;
  std::optional<os::SparseMemory> memory_;
  std::string_view bytes_;
  std::vector<std::string_view> holes_;  // In order.
};

}  // namespace cleave::onnx
