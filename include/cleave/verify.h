// Runs two models on the same inputs, and compares their results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cleave/engine.h"
#include "cleave/lower.h"

namespace cleave {

/// A file, or a serialized model.
using ModelSource = std::variant<std::filesystem::path, std::string_view>;

struct VerifyOptions {
  /// .npz files and ONNX test-data folders. With none, and no `feeds`, inputs are searched for.
  std::vector<std::filesystem::path> inputs{};
  uint64_t seed = 0;
  /// Floats may differ by atol + rtol * |first model's|. With both at 0, their bits must agree.
  double atol = 0;
  double rtol = 0;
  int timeout_seconds = 300;  ///< For each load and each run in onnxruntime.
  /// The library or its folder. By default, that of the Python package.
  std::filesystem::path onnxruntime{};

  std::vector<verification::Values> feeds{};  ///< Sets of inputs in memory.
  /// What every set of inputs has: extents by the name of their dimension, and whole shapes and
  /// values by the name of their input.
  std::map<std::string, int64_t> dims{};
  std::map<std::string, std::vector<int64_t>> shapes{};
  std::map<std::string, InputValue> values{};
  /// Runs the models. By default, onnxruntime does, in a `worker`.
  verification::Engine* engine = nullptr;
  /// Runs after the second of two given models, and gives its results. A Lowered brings its own.
  std::optional<ModelSource> rest{};
  /// A program and its arguments that call `be_worker`. By default, `cleave worker` on the PATH.
  std::vector<std::string> worker{};
};

/// The second model may have flattened lists and pinned dimensions. `progress` counts sets of
/// inputs, and is also called several times a second while onnxruntime works. To stop, throw from
/// it: the exception passes through, and leaves no process behind.
Result<Verdict> verify(const ModelSource& first, const ModelSource& second,
                       const VerifyOptions& options = {}, const Progress& progress = {});
/// Compares a lowered model with the one that it came from.
Result<Verdict> verify(const Lowered& lowered, const VerifyOptions& options = {},
                       const Progress& progress = {});

namespace verification {

/// Runs onnxruntime for the `verify` that started this process, and then ends the process.
[[noreturn]] void be_worker() noexcept;

}  // namespace verification
}  // namespace cleave
