#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cpu/copier.h"
#include "cpu/recent_plans.h"
#include "operator.h"

namespace cleave::ort {

/// The shapes of a node's outputs, and how to fill them.
struct NodePlan {
  std::vector<int64_t> first_shape;
  std::optional<size_t> kept_axis;  ///< Where the other outputs' shapes may differ from the first.
  std::vector<int64_t> sizes;       ///< For each output, along the axis.
  int64_t bytes = 0;                ///< Of all outputs.
  cpu::Copier copier;
};

/// Plans the runs of one node, and reuses its latest plans. Concurrent runs may share it.
class Planner {
 public:
  explicit Planner(Operator op) : operator_(std::move(op)) {}

  bool has_sizes_input() const { return operator_.has_sizes_input(); }
  /// Output i gets the piece at `positions[i]`, as SequenceAt counts. None means all in turn.
  /// The types are the node's own, and so the same in each run.
  Result<std::shared_ptr<const NodePlan>> plan(ElementType type, std::span<const int64_t> shape,
                                               const std::optional<SplitArgument>& sizes,
                                               std::span<const int64_t> positions) const;

 private:
  Operator operator_;
  mutable std::mutex mutex_;
  mutable cpu::RecentPlans<const NodePlan> recent_;
};

}  // namespace cleave::ort
