#pragma once

#include "graph/model.h"

namespace cleave::rewrite {

/// Before this, Scan has a batch axis, and a list of lengths as its first input.
constexpr int64_t kScanWithoutBatch = 9;

/// Refuses a standard node unless it has the subgraphs that its operator takes, and their ports
/// fit its own. A subgraph may have further inputs that it gives a default.
void check_structure(const ir::Node& node, int64_t opset);

}  // namespace cleave::rewrite
