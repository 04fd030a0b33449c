// The only place that orders the passes.
#pragma once

#include <optional>

#include "cleave/lower.h"
#include "graph/model.h"

namespace cleave::pipeline {

using namespace ir;

struct Lowering {
  Report report;
  bool is_changed = false;      ///< If not, the model is as it was.
  std::optional<Model> rest{};  ///< If asked for. It borrows from the model.
};

/// Lowers the model in place. Throws a Refusal if it, or an option, is invalid.
Lowering run(Model& model, const TensorReader& reader, const LowerOptions& options);

}  // namespace cleave::pipeline
