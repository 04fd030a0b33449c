#pragma once

#include <string_view>

#include "graph/model.h"

namespace cleave::onnx {

/// How deep subgraphs may nest. protobuf's own parser stops at about 32.
constexpr int kMaxNesting = 128;

/// Reads and links a model, which borrows `bytes`. Refuses what is not a well-formed model.
Model read_model(std::string_view bytes);

}  // namespace cleave::onnx
