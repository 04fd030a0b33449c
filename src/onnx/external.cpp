#include "onnx/external.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/checked.h"
#include "base/refusal.h"

namespace cleave::onnx {
namespace {

class Collector {
 public:
  void add(const Graph& graph) {
    for (const Initializer& initializer : graph.initializers) add(*initializer.value->initializer);
    for (const Node* node : graph.nodes) add(node->attributes);
  }

  void add(const std::vector<const Attribute*>& attributes) {
    for (const Attribute* attribute : attributes) {
      for (const StoredTensor* tensor : attribute->tensors) add(*tensor);
      for (const Graph* graph : attribute->graphs) add(*graph);
    }
  }

  void add(const StoredTensor& tensor) {
    if (tensor.external && seen_.insert(&tensor).second) tensors.push_back(&tensor);
    for (const StoredTensor* part : tensor.sparse_parts) add(*part);
  }

  std::vector<const StoredTensor*> tensors;

 private:
  std::unordered_set<const StoredTensor*> seen_;
};

}  // namespace

std::vector<const StoredTensor*> external_tensors(const Model& model) {
  Collector collector;
  collector.add(*model.graph);
  for (const Function& function : model.functions) {
    collector.add(*function.body);
    collector.add(function.defaults);
  }
  for (const StoredTensor* tensor : model.training_tensors) collector.add(*tensor);
  return std::move(collector.tensors);
}

ExternalWeights::ExternalWeights(const Model& model, Source& source) {
  for (const StoredTensor* tensor : external_tensors(model)) {
    const std::string& location = tensor->external->location;
    if (!blobs_.contains(location)) {
      const std::shared_ptr<const Blob> blob = source.open_weights(location, tensor->name);
      if (!blob) {
        unopened_ = {"model.no-folder",
                     fmt::format("the weights of '{}' are in '{}'", tensor->name, location),
                     "a model in memory has no folder to find that in",
                     "give the model's path, or load it with its weights"};
        return;
      }
      blobs_[location] = blob;
      if (numbers_.try_emplace(blob.get(), opened_.size()).second) {
        opened_.push_back({blob});
      }
    }
    const Extent extent = extent_of(*tensor);
    const auto size = static_cast<int64_t>(blob_of(extent).size());
    if (extent.offset > size || extent.length > size - extent.offset) {
      throw Refusal({"external.too-short",
                     fmt::format("the weights file '{}' has {} bytes, but '{}' needs {} from "
                                 "offset {}",
                                 location, size, tensor->name, extent.length, extent.offset),
                     "the file is incomplete, is a Git LFS pointer, or belongs to another model",
                     "download or export the weights again"});
    }
  }
}

void ExternalWeights::hold(const ReadOptions& options, size_t model_size) {
  uint64_t total = model_size;
  for (const Opened& opened : opened_) total += opened.blob->size();
  if (total > options.held_bytes) return;
  for (Opened& opened : opened_) {
    if (opened.blob->in_memory()) continue;
    opened.held.emplace().reserve(size_in_memory(opened.blob->size()));
    opened.blob->read(0, opened.blob->size(), [&](std::string_view block) {
      *opened.held += block;
      if (options.heartbeat) options.heartbeat();
    });
  }
}

void ExternalWeights::check_opened() const {
  if (unopened_) throw Refusal(*unopened_);
}

ExternalWeights::Extent ExternalWeights::extent_of(const StoredTensor& tensor) const {
  check_opened();
  const ExternalData& external = *tensor.external;
  const Blob& blob = *blobs_.at(external.location);
  const int64_t rest = static_cast<int64_t>(blob.size()) - external.offset;
  return {numbers_.at(&blob), external.offset,
          external.length.value_or(raw_size(tensor).value_or(rest))};
}

void ExternalWeights::read(const Extent& extent, const Write& write) const {
  const auto& [blob, held] = opened_[extent.blob];
  const auto offset = static_cast<uint64_t>(extent.offset);
  const auto length = static_cast<uint64_t>(extent.length);
  if (!held) return blob->read(offset, length, write);
  write(std::string_view(*held).substr(size_in_memory(offset), size_in_memory(length)));
}

void ExternalWeights::check_unchanged() const {
  for (const Opened& opened : opened_) opened.blob->read(0, 0, [](std::string_view) {});
}

PackedWeights::PackedWeights(const Model& model, const ExternalWeights& weights)
    : weights_(weights) {
  std::multimap<ExternalWeights::Extent, const StoredTensor*> sorted;
  for (const StoredTensor* tensor : external_tensors(model)) {
    sorted.emplace(weights.extent_of(*tensor), tensor);
  }
  for (const auto& [extent, tensor] : sorted) {
    Span& span = span_for(extent);
    const int64_t inset = extent.offset - span.source.offset;
    span.source.length = std::max(span.source.length, inset + extent.length);
    places_[tensor] = {"", span.offset + inset, extent.length};
  }
}

int64_t PackedWeights::size() const {
  return empty() ? 0 : spans_.back().offset + spans_.back().source.length;
}

void PackedWeights::stream(const Write& write) const {
  int64_t written = 0;
  for (const auto& [extent, offset] : spans_) {
    write(std::string(static_cast<size_t>(offset - written), '\0'));
    weights_.read(extent, write);
    written = offset + extent.length;
  }
}

Relocations PackedWeights::relocations(const std::string& location) const {
  Relocations moved = places_;
  for (auto& entry : moved) entry.second.location = location;
  return moved;
}

/// The last span if the extent starts inside it, and otherwise a new one.
PackedWeights::Span& PackedWeights::span_for(const ExternalWeights::Extent& extent) {
  const ExternalWeights::Extent* last = empty() ? nullptr : &spans_.back().source;
  if (last && last->blob == extent.blob && extent.offset < last->offset + last->length) {
    return spans_.back();
  }
  // Runtimes map large tensors in place when they start on a page.
  const int64_t alignment = extent.length >= (1 << 16) ? 4096 : 64;
  return spans_.emplace_back(Span{extent, ceil_div(size(), alignment) * alignment});
}

}  // namespace cleave::onnx
