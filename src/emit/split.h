// Cuts of a tensor into a known number of pieces.
#pragma once

#include <vector>

#include "cleave/rules.h"
#include "emit/builder.h"

namespace cleave::emit {

/// The sizes must cover the axis.
std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis,
                               const std::vector<int64_t>& sizes);
/// The same for a list of `count` sizes that is only known at run time.
std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis, Value* sizes, size_t count);
/// The same with a Slice for each piece.
std::vector<Value*> slice_into(Builder& b, Value* tensor, int64_t axis, Value* sizes, size_t count);

/// The sizes of a Split's pieces, if they are known; an error if it cannot cut this input. Requires
/// that `split` is left out or constant.
Result<std::optional<std::vector<int64_t>>> known_sizes(const Split& op, const Facts& input);
/// The sizes that a Split without any gives its pieces, computed at run time.
Value* implied_sizes(Builder& b, Value* tensor, const Split& op);

/// Throws the refusal of a split rule: as a CertainFailure if the node has its sizes as an input.
void require_valid(const Node& node, const Status& status);

}  // namespace cleave::emit
