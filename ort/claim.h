#pragma once

#include <onnxruntime_cxx_api.h>

#include <vector>

namespace cleave::ort {

/// The nodes to run as one, starting with `node`: a Split, or a SplitToSequence and its readers.
/// None if onnxruntime should keep the node.
std::vector<Ort::ConstNode> claim(Ort::ConstNode node);

}  // namespace cleave::ort
