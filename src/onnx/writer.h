#pragma once

#include "graph/model.h"
#include "onnx/tensors.h"
#include "onnx/wire.h"

namespace cleave::onnx {

/// Encodes the model. The message borrows the weights from the bytes that the model was read from.
Message write_model(const Model& model, const Relocations& relocations);

}  // namespace cleave::onnx
