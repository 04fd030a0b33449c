// The sequence operators on each form. A position is a tensor as the model gives it. What can be
// seen to fail throws a CertainFailure.
#pragma once

#include <optional>

#include "passes/sequences/forms/list.h"

namespace cleave::sequences {

Value* element_at(Builder& b, const List& list, Value* position);
/// With no position these work at the back.
List insert_element(Builder& b, List list, Value* element, Value* position,
                    const std::optional<Demand>& demand);
List erase_element(Builder& b, List list, Value* position);
Value* concat_elements(Builder& b, const List& list, int64_t axis, bool stacks);
/// The elements from `start` up to `end`, or up to the back if that is null. Both are indices.
List sublist(Builder& b, const Joined& list, Value* start, Value* end);
/// The same, as a list that copies nothing as long as it is only read and shortened.
List view_through(Builder& b, const Window& window);

/// The form that reading the list at a position that is only known at run time converts it to.
Form form_when_indexed(Builder& b, const List& list);

}  // namespace cleave::sequences
