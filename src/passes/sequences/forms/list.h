// The tensors that stand for a sequence. docs/lowering.md shows each form at work.
#pragma once

#include <deque>
#include <memory>
#include <variant>
#include <vector>

#include "emit/builder.h"
#include "passes/sequences/forms/elements.h"

namespace cleave::sequences {

/// A table of shapes of differing or unknown rank is this wide, with -1 after each shape.
constexpr int64_t kMixedRankWidth = 32;

struct Joined;

/// With a tensor for each element, some steps take work for each: a read at a run-time position, an
/// If, a Loop. This adds that up over a list and all that are made from it. Once it is out of
/// proportion the list is *worn*, and is joined for good, so that the output stays linear in size.
using Wear = std::shared_ptr<double>;

/// One tensor for each element.
struct Slots {
  ElementType type = ElementType::kUndefined;
  Builder* home = nullptr;  ///< Where it was made, and so where converting it is safe.
  /// Shared until it is edited, so that a chain of edits takes linear time.
  std::shared_ptr<std::deque<Value*>> items = std::make_shared<std::deque<Value*>>();

  Wear wear = std::make_shared<double>();

  /// What has been worked out from the items, so that many reads of a list take linear time too.
  struct Derived {
    std::optional<Elements> elements;
    std::shared_ptr<const Joined> joined;
  };
  std::shared_ptr<Derived> derived = std::make_shared<Derived>();

  std::deque<Value*>& edit();
  /// Other items in the same line of descent.
  Slots with_items(Builder& b, const std::vector<Value*>& others) const;
};

/// The elements of `whole` from `start` up to `end`, which are scalars.
struct Window {
  std::shared_ptr<const Joined> whole;
  Value* start = nullptr;
  Value* end = nullptr;
};

/// Any number of elements, joined along `layout.axis` of `data`.
///   Stack:  the axis is an extra one, and each element is one step of it.
///   Slices: `sizes` gives each element's extent on the axis.
///   Packed: as Slices of the flattened elements, and each row of `shapes` is an element's shape.
/// While there are no elements, the other extents of `data` may be anything: a loop that never
/// ran cannot know them.
struct Joined {
  JoinLayout layout;
  Elements elements;
  Builder* home = nullptr;
  Value* data = nullptr;
  Value* sizes = nullptr;
  Value* shapes = nullptr;
  // These two only last until a cut is edited.
  Value* chunk = nullptr;                               ///< The size of every element but the last.
  std::shared_ptr<const std::vector<Value*>> pieces{};  ///< `data`, split, if the length is known.
  Wear wear{};                                          ///< Of the pieces.

  /// For a Stack that has just lost an element: its data before, and where. Inserting there again
  /// is then one overwrite.
  Value* data_before_erase = nullptr;
  Value* erased_at = nullptr;

  /// If the list is a part of another, which is then read in place of the copies above.
  std::optional<Window> window{};
};

using List = std::variant<Slots, Joined>;

Slots slots_of(Builder& b, const std::vector<Value*>& items,
               ElementType type = ElementType::kUndefined);
/// Whether it is Slots without any.
bool is_surely_empty(const List& list);
Form form_of(const List& list);
ElementType type_of(const List& list);
Elements elements_of(Builder& b, const List& list);
Value* length_of(Builder& b, const List& list);
Dim known_length(Builder& b, const List& list);

/// Counts work of this much for each element, if the list has a tensor for each.
void add_wear(const List& list, double share);
bool is_worn(const List& list);

/// The tensors of a list, and a list like another one but made of the given tensors.
std::vector<Value*> tensors_of(const List& list);
List with_tensors(Builder& b, const List& like, const std::vector<Value*>& tensors);
/// The axis along which the tensor at this index of `tensors_of` grows with the list.
inline int64_t axis_of_tensor(const Joined& list, size_t index) {
  return index == 0 ? list.layout.axis : 0;
}

}  // namespace cleave::sequences
