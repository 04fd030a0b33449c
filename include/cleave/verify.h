// Runs two models in onnxruntime on the same inputs, and compares their results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <variant>
#include <vector>

#include "cleave/lower.h"

namespace cleave {

struct VerifyOptions {
  /// .npz files and ONNX test-data folders. With none, inputs are drawn from `seed`.
  std::vector<std::filesystem::path> inputs{};
  uint64_t seed = 0;
  /// Floats may differ by atol + rtol * |first model's|. With both at 0, their bits must agree.
  double atol = 0;
  double rtol = 0;
  int timeout_seconds = 300;  ///< For each load and each run.
  /// The library or its folder. By default, that of the Python package.
  std::filesystem::path onnxruntime{};
};

/// A file, or a serialized model.
using ModelSource = std::variant<std::filesystem::path, std::string_view>;

/// The second model may have flattened lists and pinned dimensions. onnxruntime is loaded, and the
/// models run, in a forked process. `progress` counts sets of inputs.
Result<Verdict> verify(const ModelSource& first, const ModelSource& second,
                       const VerifyOptions& options = {}, const Progress& progress = {});
/// Compares a lowered model with the one that it came from.
Result<Verdict> verify(const Lowered& lowered, const VerifyOptions& options = {},
                       const Progress& progress = {});

}  // namespace cleave
