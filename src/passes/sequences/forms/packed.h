// The index arithmetic of the Packed form. All of it works at unknown rank, in linear time.
#pragma once

#include "passes/sequences/forms/list.h"

namespace cleave::sequences {

/// Packs a list, with a table for shapes of the given rank or, without one, of any.
Joined pack(Builder& b, const List& list, const Elements& elements);

/// The shape of the element at a scalar position.
Value* shape_at(Builder& b, const Joined& packed, Value* position);
/// Each element's extent on one axis.
Value* extents_on_axis(Builder& b, const Joined& packed, int64_t axis);
/// The elements, concatenated or stacked. With none, an empty tensor of the right rank.
Value* unpack(Builder& b, const Joined& packed, int64_t axis, bool stacks);

/// A table of shapes that is `width` wide, by cutting it or by padding it with -1.
Value* with_width(Builder& b, Value* shapes, Value* width);
/// A table of shapes without the columns that hold only padding.
Value* without_spare_columns(Builder& b, Value* shapes);
/// The number of elements of each shape in a table.
Value* sizes_of_shapes(Builder& b, Value* shapes);

}  // namespace cleave::sequences
