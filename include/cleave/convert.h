// All that `cleave lower` does, in one call.
#pragma once

#include <filesystem>
#include <optional>

#include "cleave/lower.h"
#include "cleave/verify.h"

namespace cleave {

struct ConvertOptions {
  LowerOptions lowering{};
  std::optional<VerifyOptions> verification{};  ///< Without these, nothing is verified.
  std::optional<std::filesystem::path> output{};
  Progress verifying{};
  Progress writing{};
  /// Where the rest goes, beside `output`. It implies `lowering.rest`.
  std::optional<std::filesystem::path> rest{};
};

struct Converted {
  Lowered lowered;
  Report report;  ///< With the verdict, if there is one.

  /// Whether no verification has failed. The output is written only then.
  bool is_accepted() const { return !report.verdict || report.verdict->has_passed(); }
};

/// Lowers, verifies, and then saves.
Result<Converted> convert(const ModelSource& model, const ConvertOptions& options);

}  // namespace cleave
