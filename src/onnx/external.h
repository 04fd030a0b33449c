// Weights that are stored outside the model.
#pragma once

#include <compare>
#include <vector>

#include "cleave/diagnostic.h"
#include "graph/model.h"
#include "onnx/storage.h"
#include "onnx/tensors.h"

namespace cleave::onnx {

using namespace ir;

/// The external tensors that the model still holds, each once, in a fixed order.
std::vector<const StoredTensor*> external_tensors(const Model& model);

class ExternalWeights {
 public:
  /// Opens what the model refers to, and refuses a blob that is too short.
  ExternalWeights(const Model& model, Source& source);
  /// Reads all of it now, if the options allow that beside a model of this size.
  void hold(const ReadOptions& options, size_t model_size);

  /// Empty if the source is the model alone.
  const BlobsByLocation& blobs() const { return blobs_; }
  /// Refuses if it is, and the model refers to weights.
  void check_opened() const;

  struct Extent {
    size_t blob = 0;  ///< Numbered by first use.
    int64_t offset = 0;
    int64_t length = 0;

    auto operator<=>(const Extent&) const = default;
  };
  /// Refuses as `check_opened` does.
  Extent extent_of(const StoredTensor& tensor) const;
  const Blob& blob_of(const Extent& extent) const { return *opened_[extent.blob].blob; }
  void read(const Extent& extent, const Write& write) const;
  /// Refuses if a blob is no longer where and what it was.
  void check_unchanged() const;

 private:
  struct Opened {
    std::shared_ptr<const Blob> blob;
    std::optional<std::string> held{};
  };

  std::optional<Diagnostic> unopened_;
  BlobsByLocation blobs_;
  std::vector<Opened> opened_;
  std::map<const Blob*, size_t> numbers_;
};

/// The external tensors of a model, laid out in one new blob. Bytes that they share stay shared.
class PackedWeights {
 public:
  PackedWeights(const Model& model, const ExternalWeights& weights);

  bool empty() const { return spans_.empty(); }
  int64_t size() const;
  void stream(const Write& write) const;
  Relocations relocations(const std::string& location) const;

 private:
  struct Span {
    ExternalWeights::Extent source;
    int64_t offset;
  };

  Span& span_for(const ExternalWeights::Extent& extent);

  const ExternalWeights& weights_;
  std::vector<Span> spans_;
  Relocations places_;
};

}  // namespace cleave::onnx
