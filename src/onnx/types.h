// ONNX's TypeProto, in both directions.
#pragma once

#include "graph/model.h"
#include "onnx/wire.h"

namespace cleave::onnx {

StoredType read_type(std::string_view encoded);

/// Requires a tensor type: the only kind that the rewriter makes or edits.
Message write_tensor_type(const StoredType& type);

}  // namespace cleave::onnx
