#pragma once

#include "rewrite/walk.h"

namespace cleave::rewrite {

/// Copies Scan, or any other operator whose subgraphs pass tensors alone. Only their insides
/// change.
Replacements copy_with_subgraphs(Walk& walk, Builder& b, const Node& node);

}  // namespace cleave::rewrite
