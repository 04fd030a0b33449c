// onnxruntime fuses only the nodes that no other provider has taken. So a Split that one of its
// fusions could absorb stays with it: taking that would cost more than the split can gain.
#include "claim.h"

#include <algorithm>

#include "cleave/element_type.h"
#include "graph.h"
#include "operator.h"

namespace cleave::ort {
namespace {

ElementType type_of(Ort::ConstValueInfo value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return ElementType::kUndefined;
  return static_cast<ElementType>(type.GetTensorTypeAndShapeInfo().GetElementType());
}

bool is_used(Ort::ConstValueInfo value) {
  return value.IsGraphOutput() || !value.GetConsumers().empty();
}

/// It splits the quantized bytes instead, and keeps quantized convolutions channels-last across
/// the few poolings and paddings that may lie between them and a Split.
bool is_in_quantized_region(Ort::ConstValueInfo value) {
  constexpr int kNodesSearched = 4;
  if (is_op(producer_of(value), "DequantizeLinear")) return true;
  for (int step = 0; step < kNodesSearched; ++step) {
    if (value == nullptr || byte_width(type_of(value)) != 1) break;
    const Ort::ConstNode producer = producer_of(value);
    if (producer == nullptr) break;
    if (producer.GetOperatorType().starts_with("QLinear")) return true;
    value = input_of(producer, 0);
  }
  return false;
}

/// GPT-2's projection, which becomes part of an Attention node.
bool starts_fused_attention(Ort::ConstNode producer, size_t outputs) {
  return outputs == 3 && is_op(producer, "Reshape") &&
         is_op(producer_of(input_of(producer, 0)), "Gemm");
}

bool should_take_split(Ort::ConstNode split) {
  const std::vector<Ort::ConstValueInfo> outputs = split.GetOutputs();
  const Ort::ConstValueInfo input = input_of(split, 0);
  const Ort::ConstNode producer = producer_of(input);
  if (std::ranges::any_of(outputs, [](auto output) { return output == nullptr; })) return false;
  if (is_in_quantized_region(input) || starts_fused_attention(producer, outputs.size())) {
    return false;
  }
  // Between nodes that it computes in float32, it splits in float32 too. Taking that Split would
  // add two casts, and round a result that was not rounded before.
  const bool may_be_widened = type_of(input) == ElementType::kFloat16 && producer != nullptr &&
                              std::ranges::none_of(outputs, [](Ort::ConstValueInfo output) {
                                return output.IsGraphOutput();
                              });
  return !may_be_widened;
}

/// A provider cannot output a sequence, so every reader must join the group. A computed position
/// might depend on another reader, and the group would then wait for itself.
std::vector<Ort::ConstNode> with_readers(Ort::ConstNode split) {
  const Ort::ConstValueInfo sequence = split.GetOutputs().at(0);
  if (sequence == nullptr || sequence.IsGraphOutput() || !is_used(sequence)) return {};
  std::vector<Ort::ConstNode> group{split};
  for (const Ort::ValueInfoConsumerProducerInfo& consumer : sequence.GetConsumers()) {
    const Ort::ConstNode reader = consumer.node;
    if (!is_op(reader, "SequenceAt") || producer_of(input_of(reader, 1)) != nullptr ||
        !is_used(reader.GetOutputs().at(0))) {
      return {};
    }
    group.push_back(reader);
  }
  return group;
}

}  // namespace

std::vector<Ort::ConstNode> claim(Ort::ConstNode node) {
  const bool is_split = is_op(node, "Split");
  if (!is_split && !is_op(node, "SplitToSequence")) return {};
  if (node.GetSinceVersion() >
      (is_split ? std::ranges::max(kSplitVersions) : kNewestSplitToSequence))
    return {};
  if (byte_width(type_of(input_of(node, 0))) == 0 || !Operator(node).check()) return {};
  if (!is_split) return with_readers(node);
  return should_take_split(node) ? std::vector{node} : std::vector<Ort::ConstNode>{};
}

}  // namespace cleave::ort
