// Changing a list's form, and joining lists end to end.
#pragma once

#include <optional>
#include <vector>

#include "passes/sequences/forms/list.h"

namespace cleave::sequences {

/// The list in a layout that `elements`, which must hold for it, allows. Emits into `b`.
Joined convert(Builder& b, const List& list, const JoinLayout& layout, const Elements& elements);
/// The same, emitted where the list was made, so that a loop that reads it does not repeat it.
Joined convert_at_home(Builder& b, const List& list, const JoinLayout& layout,
                       const Elements& elements);

/// The list, joined for run-time positions where it was made.
Joined indexable(Builder& b, const List& list);
/// The list itself or, if it is worn, joined and without a tensor for each element.
List unless_worn(Builder& b, List list);

/// The list as Slots, if it is that or an unedited cut of known length.
std::optional<Slots> as_slots(Builder& b, const List& list);

/// The elements of all the lists, in order, in the simplest form that fits them.
List chain(Builder& b, std::vector<List> lists, const std::optional<Demand>& demand);

/// The same for lists that already share a layout.
List join(Builder& b, std::vector<Joined> parts);

/// The shape of `data` in this layout, with `length` along the axis. Null if some other extent
/// cannot be computed here.
Value* exact_data_shape(Builder& b, const JoinLayout& layout, const Elements& elements,
                        Value* length);

}  // namespace cleave::sequences
