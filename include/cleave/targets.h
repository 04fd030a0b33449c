#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

#include "cleave/result.h"

namespace cleave {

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
  bool branches = true;
  bool zero_trips = true;        ///< Whether a scan output is empty after no trips.
  bool empty_constants = true;   ///< One that goes into a Loop, or comes out of a subgraph.
  bool shape_arithmetic = true;  ///< If not, shapes and indices that are known become constants.
};

std::span<const Target> targets();
Result<Target> find_target(std::string_view name);

}  // namespace cleave
