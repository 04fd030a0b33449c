// The nodes that the provider runs. Each plans anew on every run, which costs less than onnxruntime
// spends on the outputs, and so has no state for changing shapes or concurrent runs to disturb.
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

class SplitNode {
 public:
  explicit SplitNode(Ort::ConstKernelInfo info) : operator_(info), name_(info.GetNodeName()) {}

  Status run(const Ort::KernelContext& context) const;
  const std::string& name() const { return name_; }

 private:
  Operator operator_;
  std::string name_;
};

/// A SplitToSequence and its SequenceAt readers, as one node with an output for each reader.
class SequenceNode {
 public:
  /// `fused` is the node that stands for the nodes of `group` in the session's graph.
  SequenceNode(Ort::ConstGraph group, Ort::ConstNode fused);

  Status run(const Ort::KernelContext& context) const;
  const std::string& name() const { return name_; }

 private:
  SequenceNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused);

  Operator operator_;
  std::string name_;
  size_t data_input_;
  std::optional<size_t> sizes_input_;
  std::vector<size_t> position_inputs_;  // One for each output.
};

}  // namespace cleave::ort
