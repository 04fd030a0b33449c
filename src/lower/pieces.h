// Emits a cut as Split nodes that the target can run, or as Slices where it can run none.
#pragma once

#include <vector>

#include "lower/builder.h"

namespace cleave::lower {

/// The sizes must cover the axis.
std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis,
                               const std::vector<int64_t>& sizes);
/// The same for a list of `count` sizes that is only known at run time.
std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis, Value* sizes, size_t count);

/// Whether the target runs one Split node with these sizes.
bool accepts_split(const Target& target, const std::vector<int64_t>& sizes);

}  // namespace cleave::lower
