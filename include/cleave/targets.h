#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "cleave/element_type.h"
#include "cleave/result.h"

namespace cleave {

/// The opsets, operators and element types that an engine has. Each list is of words with a space
/// between them.
struct Repertoire {
  static constexpr int64_t kAnyOpset = std::numeric_limits<int64_t>::max();

  int64_t lowest_opset = 1;
  int64_t highest_opset = kAnyOpset;
  /// Such as "Conv" or "com.microsoft.Gelu". Empty means all. `Target` speaks for If and Loop.
  std::string_view operators{};
  std::string_view types{};  ///< As `name_of` gives them. Empty means all.
  /// What it lacks all the same: an operator ("Scan"), or one with a type of data ("Neg:int64"), an
  /// attribute ("Pad:mode=edge"), or an operand that is computed from data ("Slice:input2").
  std::string_view gaps{};

  bool has_opset(int64_t opset) const { return lowest_opset <= opset && opset <= highest_opset; }
  bool has_operator(std::string_view op) const;
  bool has_type(ElementType type) const;
  bool has_gap(std::string_view gap) const;
};

/// What an engine can run. The defaults are all that ONNX allows.
struct Target {
  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

  std::string_view name;
  std::string_view engine;
  bool is_tested = true;  ///< Whether the row was found by running the engine.
  size_t max_split_outputs = kNoLimit;
  size_t max_concat_inputs = kNoLimit;
  bool empty_pieces = true;
  bool one_output_split = true;
  bool runtime_sizes = true;  ///< A Split whose sizes are not constant.
  bool num_outputs = true;    ///< A Split without sizes.
  bool scan_outputs = true;   ///< A Loop that collects a value from each trip.
  bool loops = true;
  bool scans_for_loops = false;  ///< Whether a Scan over the counter can replace a Loop.
  bool branches = true;
  bool zero_trips = true;        ///< Whether a scan output is empty after no trips.
  bool empty_constants = true;   ///< One that goes into a Loop, or comes out of a subgraph.
  bool shape_arithmetic = true;  ///< If not, shapes and indices that are known become constants.
  bool dynamic_shapes = true;    ///< If not, each shape must be a constant, and is declared.

  size_t max_rank = kNoLimit;
  bool empty_tensors = true;
  bool empty_outputs = true;     ///< An empty tensor among the results of a graph.
  bool dynamic_split = true;     ///< A Split of an axis whose extent is not a constant.
  bool data_shapes = true;       ///< A shape that the contents of a tensor decide.
  bool branch_shapes = true;     ///< An If whose branches give different shapes.
  bool branch_ranks = true;      ///< An If whose branches give different ranks.
  bool carried_shapes = true;    ///< A Loop that changes the shape of what it carries.
  bool runtime_slices = true;    ///< Whether it finds the size of a Slice at a run-time position.
  bool int64_handover = true;    ///< Whether it can hand any int64 tensor to a second model.
  bool folds_constants = false;  ///< Whether it first computes, on the host, all that is constant.
  Repertoire repertoire{};
};

std::span<const Target> targets();
Result<Target> find_target(std::string_view name);

}  // namespace cleave
