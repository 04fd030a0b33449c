// Small questions about onnxruntime's graph.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::ort {

inline bool is_op(Ort::ConstNode node, std::string_view type) {
  return node != nullptr && node.GetOperatorType() == type &&
         (node.GetDomain().empty() || node.GetDomain() == "ai.onnx");
}

/// A null value if the node leaves the input out.
inline Ort::ConstValueInfo input_of(Ort::ConstNode node, size_t index) {
  const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  return index < inputs.size() ? inputs[index] : Ort::ConstValueInfo{};
}

/// A null node for an input, an initializer, or a value of an enclosing graph.
inline Ort::ConstNode producer_of(Ort::ConstValueInfo value) {
  return value.IsFromOuterScope() ? Ort::ConstNode{} : value.GetProducerNode().node;
}

inline Ort::ConstOpAttr attribute_of(Ort::ConstNode node, std::string_view name) {
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    if (attribute.GetName() == name) return attribute;
  }
  return {};
}

inline std::optional<int64_t> int_attribute(Ort::ConstNode node, std::string_view name) {
  const Ort::ConstOpAttr attribute = attribute_of(node, name);
  if (attribute == nullptr) return std::nullopt;
  int64_t value = 0;
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

inline std::optional<std::vector<int64_t>> ints_attribute(Ort::ConstNode node,
                                                          std::string_view name) {
  const Ort::ConstOpAttr attribute = attribute_of(node, name);
  if (attribute == nullptr) return std::nullopt;
  std::vector<int64_t> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

// A kernel can only find that an attribute is absent by failing to read it.

inline std::optional<int64_t> int_attribute(Ort::ConstKernelInfo info, const char* name) {
  int64_t value = 0;
  const Ort::Status status(Ort::GetApi().KernelInfoGetAttribute_int64(info, name, &value));
  return status.IsOK() ? std::optional(value) : std::nullopt;
}

inline std::optional<std::vector<int64_t>> ints_attribute(Ort::ConstKernelInfo info,
                                                          const char* name) {
  size_t count = 0;
  const Ort::Status status(
      Ort::GetApi().KernelInfoGetAttributeArray_int64(info, name, nullptr, &count));
  return status.IsOK() ? std::optional(info.GetAttributes<int64_t>(name)) : std::nullopt;
}

}  // namespace cleave::ort
