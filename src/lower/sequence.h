// A lowered sequence: a list, or inside a loop what one trip has added to a list.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "lower/forms.h"

namespace cleave::lower {

/// The list that a trip of a loop starts with, as long as the body only adds to it. Its elements
/// are not at hand, so the additions can leave the loop as scan outputs.
struct Inherited {
  Value* length = nullptr;
  Value* last = nullptr;  ///< Its last element, if the loop carries that.
};

/// Thrown when the body needs more of an inherited list, for its loop to try again.
struct NeedsInherited {
  std::shared_ptr<const Inherited> list;
  bool only_last = false;
};

/// `front`, then `inherited`, then `back`. With nothing inherited, `back` is all of it.
struct Sequence {
  List back;
  std::shared_ptr<const Inherited> inherited{};
  List front{};
  Value* is_present = nullptr;  ///< For an optional sequence that may be absent, and then empty.

  /// The whole list; throws NeedsInherited if part of it is inherited.
  const List& whole() const;
};

/// What a value of the original model has become.
using Binding = std::variant<Value*, Sequence>;

Value* length_of(Builder& b, const Sequence& sequence);
Value* element_at(Builder& b, const Sequence& sequence, Value* position);
Sequence insert_element(Builder& b, Sequence sequence, Value* element, Value* position,
                        const std::optional<Demand>& demand);
Sequence erase_element(Builder& b, Sequence sequence, Value* position);
/// A bool scalar.
Value* presence_of(Builder& b, const Sequence& sequence);

/// The binding, in runs where `must_be_false` is; any other run that uses it fails.
Binding fail_if(Builder& b, Value* must_be_false, Binding binding);

}  // namespace cleave::lower
