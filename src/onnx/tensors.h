// ONNX's TensorProto, in both directions.
#pragma once

#include <unordered_map>

#include "graph/model.h"
#include "onnx/wire.h"

namespace cleave::onnx {

/// Longer fields of contents are not looked at while a model is read.
constexpr size_t kLongestUnskipped = 4096;
/// Whether this field of a tensor is such a one.
bool is_skipped(const FieldReader& field);

/// Reads the description and leaves the contents alone. Refuses contents of the wrong length.
const StoredTensor* read_tensor(Model& model, std::string_view encoded);
const StoredTensor* read_sparse_tensor(Model& model, std::string_view encoded);

/// The location that an encoded tensor names for its contents; empty if it names none.
std::string_view location_of(std::string_view encoded);

/// The size of the contents as raw bytes, for the types that we know, but strings.
std::optional<int64_t> raw_size(const StoredTensor& tensor);

/// Whether `decode_numbers` takes tensors of this type and kind.
bool holds_numbers(const StoredTensor& tensor);

/// The contents of a tensor that is not external, as in raw_data.
std::string decode_numbers(const StoredTensor& tensor);

/// Where external tensors are to be found from the output.
using Relocations = std::unordered_map<const StoredTensor*, ExternalData>;

Message write_tensor(const StoredTensor& tensor, const std::string& name,
                     const Relocations& relocations);

}  // namespace cleave::onnx
