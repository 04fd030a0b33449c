#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cleave/result.h"
#include "operator.h"

namespace cleave::ort {

/// Runs a group of nodes that `claim` returned. It plans anew on each run, which costs less than
/// onnxruntime spends on the outputs, and so has no state for shapes or threads to disturb.
class FusedNode {
 public:
  /// `fused` is the node that stands for the nodes of `group` in the session's graph.
  FusedNode(Ort::ConstGraph group, Ort::ConstNode fused);

  Status run(OrtKernelContext* context) const;
  /// The name of the node that splits.
  const std::string& name() const { return name_; }

 private:
  FusedNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused);
  Result<std::vector<int64_t>> read_positions(const Ort::KernelContext& context,
                                              int64_t length) const;

  Operator operator_;
  std::string name_;
  size_t data_input_;
  std::optional<size_t> sizes_input_;
  // For each output, its piece of a Split, or else the input that holds its position.
  std::vector<int64_t> pieces_;
  std::vector<size_t> position_inputs_;
};

}  // namespace cleave::ort
