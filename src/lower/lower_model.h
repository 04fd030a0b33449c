#pragma once

#include "cleave/lower.h"
#include "graph/model.h"

namespace cleave::lower {

using namespace ir;

struct Outcome {
  Report report;
  bool is_changed = false;  ///< If not, the model is as it was.
};

/// Lowers the model in place. Throws a Refusal if it, or an option, is invalid.
Outcome lower_model(Model& model, const TensorReader& reader, const LowerOptions& options);

}  // namespace cleave::lower
