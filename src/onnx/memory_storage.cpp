#include "onnx/memory_storage.h"

#include <fmt/format.h>

#include "base/refusal.h"

namespace cleave::onnx {

std::shared_ptr<const Blob> MemorySource::open_weights(const std::string& location,
                                                       const std::string& tensor) {
  if (!weights_) return nullptr;
  const auto found = weights_->find(location);
  if (found == weights_->end()) {
    throw Refusal({"external.missing", fmt::format("the weights file '{}' is missing", location),
                   fmt::format("the tensor '{}' is stored in it", tensor),
                   "give its bytes along with the model's"});
  }
  return std::make_shared<MemoryBlob>(found->second);
}

std::string MemorySink::put_weights(const Content& weights) {
  weights_ = weights.joined();
  return location_;
}

void MemorySink::put_model(const Content& model) { model_ = model.joined(); }

}  // namespace cleave::onnx
