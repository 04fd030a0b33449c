// The nodes that the provider runs.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cleave/result.h"
#include "operator.h"
#include "planner.h"
#include "threads.h"

namespace cleave::ort {

class SplitNode {
 public:
  explicit SplitNode(Ort::ConstKernelInfo info)
      : planner_(Operator(info)), name_(info.GetNodeName()) {}

  Status run(const Ort::KernelContext& context, Workers workers) const;
  const std::string& name() const { return name_; }

 private:
  Planner planner_;
  std::string name_;
};

/// A SplitToSequence and its SequenceAt readers, as one node with an output for each reader.
class SequenceNode {
 public:
  /// `fused` is the node that stands for the nodes of `group` in the session's graph.
  SequenceNode(Ort::ConstGraph group, Ort::ConstNode fused);

  Status run(const Ort::KernelContext& context, Workers workers) const;
  const std::string& name() const { return name_; }

 private:
  SequenceNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused);

  Planner planner_;
  std::string name_;
  size_t data_input_;
  std::optional<size_t> sizes_input_;
  std::vector<size_t> position_inputs_;  // One for each output.
};

}  // namespace cleave::ort
