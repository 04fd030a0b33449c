#pragma once

#include "passes/sequences/forms/list.h"

namespace cleave::sequences {

/// The list that a SplitToSequence gives; `node` has lowered inputs. With `unbinds`, a scalar
/// `split` is taken to be 1 and the axis is dropped. `readers` is how many nodes read the result.
List cut_into_list(Builder& b, const Node& node, bool unbinds, size_t readers);

/// Refuses what `cut_into_list` would, for a node that stays.
void check_cut(Builder& b, const Node& node);

}  // namespace cleave::sequences
