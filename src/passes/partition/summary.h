// The figures that the report gives about a cut.
#pragma once

#include "cleave/report.h"
#include "graph/model.h"

namespace cleave::partition {

/// The bytes of a model's initializers and constants, with those of its subgraphs and functions.
int64_t weight_bytes(const ir::Model& model);

/// `whole_bytes` are the weights before the cut.
Report::Rest summarize(const ir::Model& engine, const ir::Model& rest, int64_t whole_bytes);

}  // namespace cleave::partition
