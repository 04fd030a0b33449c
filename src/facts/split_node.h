#pragma once

#include <vector>

#include "cleave/rules.h"
#include "facts/inference.h"

namespace cleave::facts {

/// A Split or SplitToSequence node in the terms of the split rules. The operators borrow from it.
class SplitNode {
 public:
  SplitNode(const Node& node, int64_t opset, Inference& inference);

  Split as_split() const;
  SplitToSequence as_split_to_sequence() const;
  /// Whether `split` is left out or constant.
  bool is_resolvable() const { return !argument_ || sizes_; }

 private:
  std::optional<SplitArgument> argument() const;

  const Node& node_;
  int64_t opset_;
  std::optional<SplitArgument> argument_;
  std::optional<std::vector<int64_t>> sizes_;
};

}  // namespace cleave::facts
