#pragma once

#include "cleave/verify.h"
#include "onnx/document.h"
#include "verify/values.h"

namespace cleave::verification {

/// Runs both models on each trial in a child process, until they first differ. A crash of the
/// first model costs only its trial. Throws a Refusal if no model can be run.
Verdict run_trials(const onnx::Document& first, const onnx::Document& second,
                   const std::vector<Trial>& trials, const VerifyOptions& options,
                   const Progress& progress);

}  // namespace cleave::verification
