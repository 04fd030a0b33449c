// What Cleave's own facts say about one run of a model, before an engine is asked. They only ever
// suggest inputs: a verdict rests on runs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "onnx/document.h"
#include "verify/formula.h"
#include "verify/values.h"

namespace cleave::verification {

/// How a model reads an integer input.
struct Reading {
  std::optional<int64_t> limit{};  ///< As indices below this.
  std::optional<int64_t> total{};  ///< As the sizes of pieces that add up to this.
  std::optional<int64_t> span{};   ///< As offsets along an axis of this extent.
  bool is_mask = false;
  bool is_count = false;           ///< It decides trips or extents, so it must stay small.
  std::set<int64_t> thresholds{};  ///< The constants that it is compared with.
};

/// What helps to draw the contents of inputs.
struct Hints {
  std::map<std::string, Reading> readings{};
  std::set<float> thresholds{};  ///< The constants that any float is compared with.
};

/// A node that acts differently as an extent passes certain values, such as a chunk size.
struct Edge {
  const Node* node;
  std::vector<int64_t> targets;
  std::optional<int64_t> extent;  ///< In this run.
};

struct Survey {
  /// The position of the first node that cannot run, or that leaves nothing of an image.
  std::optional<size_t> defect{};
  size_t nodes = 0;  ///< How many were looked at.
  double cost = 0;   ///< Very roughly, the nanoseconds of a run.
  Hints hints{};
  std::vector<Edge> edges{};
};

/// `shapes` has those of the tensor inputs that are given.
Survey survey(const onnx::Document& document, const std::map<std::string, Extents>& shapes,
              bool stops_at_defect);

}  // namespace cleave::verification
