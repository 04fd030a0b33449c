// Finding the tensors in encoded messages, without reading them as a graph.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace cleave::onnx {

/// The messages that can have a tensor in them.
enum class Part { kModel, kTraining, kFunction, kGraph, kNode, kAttribute, kSparseTensor, kTensor };

/// How deep subgraphs may nest. protobuf's own parser stops at about 32.
constexpr int kMaxNesting = 128;
/// The same in messages: a graph, a node and an attribute for each, and some around them.
constexpr int kMaxDepth = 3 * kMaxNesting + 16;

/// The part that a field of another holds, if it is one.
std::optional<Part> part_in(Part outer, uint32_t field);

/// Visits each encoded tensor, in order. The rest of a damaged or too deep message is passed over,
/// and the result is then false.
bool for_each_tensor(std::string_view encoded, Part part,
                     const std::function<void(std::string_view)>& visit, int depth = 0);

}  // namespace cleave::onnx
