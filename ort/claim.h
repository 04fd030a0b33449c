#pragma once

#include <onnxruntime_cxx_api.h>

#include <vector>

namespace cleave::ort {

/// The versions that the provider implements. A later one may mean something else.
constexpr int kSplitVersions[] = {2, 11, 13, 18};
constexpr int kNewestSplitToSequence = 24;

/// The nodes to run as one, starting with `node`: a Split alone, or a SplitToSequence and its
/// readers. None if onnxruntime should keep the node.
std::vector<Ort::ConstNode> claim(Ort::ConstNode node);

}  // namespace cleave::ort
