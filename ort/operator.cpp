#include "operator.h"

#include <fmt/format.h>

#include "graph.h"

namespace cleave::ort {

Operator::Operator(Ort::ConstNode node)
    : makes_sequence_(is_op(node, "SplitToSequence")),
      has_sizes_input_(input_of(node, 1) != nullptr),
      keepdims_(int_attribute(node, "keepdims") != 0),
      opset_(node.GetSinceVersion()),
      axis_(int_attribute(node, "axis").value_or(0)),
      output_count_(std::ssize(node.GetOutputs())),
      num_outputs_(int_attribute(node, "num_outputs")),
      sizes_attribute_(ints_attribute(node, "split")) {}

Operator::Operator(Ort::ConstKernelInfo info)
    : has_sizes_input_(info.GetInputCount() > 1 && !info.GetInputName(1).empty()),
      opset_(info.GetOperatorSinceVersion()),
      axis_(int_attribute(info, "axis").value_or(0)),
      output_count_(static_cast<int64_t>(info.GetOutputCount())),
      num_outputs_(int_attribute(info, "num_outputs")),
      sizes_attribute_(ints_attribute(info, "split")) {}

Split Operator::as_split(const std::optional<SplitArgument>& sizes) const {
  Split op{axis_, sizes, num_outputs_, output_count_, opset_};
  if (sizes_attribute_) op.split = SplitArgument{.values = *sizes_attribute_, .is_attribute = true};
  return op;
}

Status Operator::check() const {
  const auto sizes = has_sizes_input_ ? std::optional(SplitArgument{}) : std::nullopt;
  return makes_sequence_ ? cleave::check(SplitToSequence{axis_, sizes, keepdims_, opset_})
                         : cleave::check(as_split(sizes));
}

Result<Cut> Operator::resolve(std::span<const int64_t> shape,
                              std::optional<SplitArgument> sizes) const {
  const bool is_empty_list = sizes && sizes->values->empty();  // It reads that as no list.
  if (makes_sequence_) return resolve_sequence(shape, is_empty_list ? std::nullopt : sizes);
  if (!is_empty_list) return cleave::resolve(as_split(sizes), shape);
  return cleave::resolve(Split{.axis = axis_, .output_count = output_count_, .opset = 13}, shape);
}

Result<Cut> Operator::resolve_sequence(std::span<const int64_t> shape,
                                       std::optional<SplitArgument> sizes) const {
  if (sizes && sizes->rank > 1) sizes->rank = 1;
  Result<Cut> cut = cleave::resolve(SplitToSequence{axis_, sizes, keepdims_, opset_}, shape);
  if (!cut || keepdims_ || !sizes || sizes->rank != 0) return cut;
  // The specification ignores keepdims beside a chunk size; onnxruntime obeys it.
  if (cut->pieces.count() == cut->pieces.extent()) {
    cut->keeps_axis = false;
    return cut;
  }
  return Diagnostic{"ort.keepdims",
                    fmt::format("keepdims is 0, but a piece has size {}", cut->pieces.size(0)),
                    "onnxruntime drops the axis beside a chunk size, which needs pieces of size 1",
                    "set keepdims to 1"};
}

}  // namespace cleave::ort
