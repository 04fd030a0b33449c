#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cleave/rules.h"

namespace cleave::ort {

/// A Split or SplitToSequence node. Where onnxruntime gives a result that the rules refuse or read
/// otherwise, this restates the node so that they give onnxruntime's.
class Operator {
 public:
  explicit Operator(Ort::ConstNode node);
  /// For a Split, as the kernel that is made for it sees it.
  explicit Operator(Ort::ConstKernelInfo info);

  bool has_sizes_input() const { return has_sizes_input_; }
  /// Refuses what is wrong whatever the inputs.
  Status check() const;
  /// `sizes` is the value of the node's second input, if it has one.
  Result<Cut> resolve(std::span<const int64_t> shape, std::optional<SplitArgument> sizes) const;

 private:
  Split as_split(const std::optional<SplitArgument>& sizes) const;
  Result<Cut> resolve_sequence(std::span<const int64_t> shape,
                               std::optional<SplitArgument> sizes) const;

  bool makes_sequence_ = false;
  bool has_sizes_input_;
  bool keepdims_ = true;
  int64_t opset_;
  int64_t axis_;
  int64_t output_count_;
  std::optional<int64_t> num_outputs_;
  std::optional<std::vector<int64_t>> sizes_attribute_;
};

}  // namespace cleave::ort
