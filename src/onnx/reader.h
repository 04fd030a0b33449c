#pragma once

#include <functional>
#include <string_view>

#include "graph/model.h"

namespace cleave::onnx {

using namespace ir;

/// How deep subgraphs may nest. protobuf's own parser stops at about 32.
constexpr int kMaxNesting = 128;

/// Reads and links a model, which borrows `bytes`. Refuses what is not a well-formed model.
/// `note_read` is told of the bytes that the reader has gone past, at each of its passes.
Model read_model(std::string_view bytes, const std::function<void(size_t)>& note_read = {});

}  // namespace cleave::onnx
