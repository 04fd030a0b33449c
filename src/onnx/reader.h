#pragma once

#include <string_view>

#include "graph/model.h"

namespace cleave::onnx {

using namespace ir;

/// Reads and links a model, which borrows `bytes`. Refuses what is not a well-formed model.
Model read_model(std::string_view bytes);

}  // namespace cleave::onnx
