#pragma once

#include "graph/model.h"

namespace cleave::control {

/// Whether the model can still be read with the node inside this many more subgraphs.
bool can_be_nested_deeper(const ir::Node& node, size_t more_levels);

}  // namespace cleave::control
