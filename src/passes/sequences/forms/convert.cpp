#include "passes/sequences/forms/convert.h"

#include <algorithm>

#include "emit/ops.h"
#include "passes/sequences/forms/packed.h"

namespace cleave::sequences {
namespace {

/// The extents of `data` with `length` along the axis, null where one cannot be computed here.
std::vector<Value*> data_extents(Builder& b, const JoinLayout& layout, const Elements& elements,
                                 Value* length) {
  std::vector<Value*> extents;
  for (const Extent& extent : *elements.axes) {
    Value* value = extent.is_ragged ? nullptr : value_of(b, extent.dim);
    // An extent of elements that never come to exist can work out negative.
    if (value && !b.dims().is_nonnegative(extent.dim)) {
      value = max(b.outermost({value}), value, 0);
    }
    extents.push_back(value);
  }
  if (layout.form == Form::kStack) extents.insert(extents.begin() + layout.axis, nullptr);
  extents[static_cast<size_t>(layout.axis)] = length;
  return extents;
}

void join_slots(Builder& b, const Slots& slots, Joined& joined) {
  const int64_t axis = joined.layout.axis;
  const bool stacks = joined.layout.form == Form::kStack;
  if (slots.items->empty()) {
    Value* zero = list_constant(b, {0});
    std::vector<Value*> extents = data_extents(b, joined.layout, joined.elements, zero);
    std::ranges::replace(extents, nullptr, zero);
    joined.data = zeros(b, joined.elements.type, concat(b.outermost(extents), extents));
    joined.sizes = stacks ? nullptr : list_constant(b, {});
    return;
  }
  std::vector<Value*> parts;
  std::vector<Value*> sizes;
  for (Value* item : *slots.items) {
    parts.push_back(stacks ? unsqueeze(b, item, axis) : item);
    if (!stacks) sizes.push_back(extent_of(b, item, axis));
  }
  joined.data = concat(b, std::move(parts), axis);
  joined.sizes = stacks ? nullptr : concat(b, std::move(sizes));
}

/// With no elements, 0.
Value* first_size(Builder& b, const Joined& list) {
  if (list.chunk) return min(b, list.chunk, extent_of(b, list.data, list.layout.axis));
  return gather(b, concat(b, {list.sizes, list_constant(b, {0})}), 0);
}

/// The data of a Stack or of Slices of equal size, as a stack along `axis`.
Value* stacked(Builder& b, const Joined& list, int64_t axis) {
  Value* data = list.data;
  const int64_t from = list.layout.axis;
  if (list.layout.form == Form::kSlices) {
    Value* length = length_of(b, list);
    const Extent& extent = (*list.elements.axes)[static_cast<size_t>(from)];
    Value* size = !extent.is_ragged && extent.dim.constant() ? list_constant(b, {extent.dim.offset})
                                                             : first_size(b, list);
    data = reshape(b, data, replace_extent(b, shape_of(b, data), from, concat(b, {length, size})));
  }
  return move_axis(b, data, from, axis);
}

/// The shape of a list's data, without the axis.
std::optional<Shape> other_extents(Builder& b, const Joined& list) {
  std::optional<Shape> shape = b.facts(list.data).shape;
  if (shape) shape->erase(shape->begin() + list.layout.axis);
  return shape;
}

/// Gives the data of lists that may be empty the other extents of one that is not.
void align(Builder& b, std::vector<Joined>& lists) {
  const auto is_filled = [&](const Joined& list) {
    return b.dims().is_positive(known_length(b, list));
  };
  const auto filled = std::ranges::find_if(lists, is_filled);
  const Joined& model = filled == lists.end() ? lists.front() : *filled;
  const std::optional<Shape> extents = other_extents(b, model);
  const auto agrees = [&](const Joined& list) {
    return extents && other_extents(b, list) == extents;
  };
  if (std::ranges::all_of(lists, agrees)) return;

  Value* shape = shape_of(b, model.data);
  for (size_t i = 1; filled == lists.end() && i < lists.size(); ++i) {
    shape = where(b, less(b, 0, length_of(b, lists[i])), shape_of(b, lists[i].data), shape);
  }
  for (Joined& list : lists) {
    if (filled != lists.end() && (is_filled(list) || agrees(list))) continue;
    const int64_t axis = list.layout.axis;
    list.data =
        reshape(b, list.data, replace_extent(b, shape, axis, extent_of(b, list.data, axis)));
  }
}

}  // namespace

Joined convert(Builder& b, const List& list, const JoinLayout& layout, const Elements& elements) {
  const Joined* from = std::get_if<Joined>(&list);
  if (from && from->layout == layout)
    return {layout, elements, from->home, from->data, from->sizes, from->shapes};
  if (!from) add_wear(list, 1);
  if (layout.form == Form::kPacked) return pack(b, list, elements);
  Joined to{layout, elements, &b};
  const bool stacks = layout.form == Form::kStack;
  if (!from) {
    join_slots(b, std::get<Slots>(list), to);
  } else if (from->layout.form == Form::kPacked) {
    to.data = unpack(b, *from, layout.axis, stacks);
    to.sizes = stacks ? nullptr : extents_on_axis(b, *from, layout.axis);
  } else if (stacks) {
    to.data = stacked(b, *from, layout.axis);
  } else {
    Value* stack = stacked(b, *from, layout.axis);
    to.data = merge_axes(b, stack, layout.axis);
    to.sizes = expand(b, extent_of(b, stack, layout.axis + 1), length_of(b, *from));
  }
  return to;
}

Joined convert_at_home(Builder& b, const List& list, const JoinLayout& layout,
                       const Elements& elements) {
  // An empty list has nothing to convert, and its shape may only be known further in.
  Builder* home = std::visit([](const auto& form) { return form.home; }, list);
  return convert(is_surely_empty(list) ? b : *home, list, layout, elements);
}

Joined indexable(Builder& b, const List& list) {
  if (const Joined* joined = std::get_if<Joined>(&list)) return *joined;
  ++b.workspace().tally.costs;
  std::shared_ptr<const Joined>& joined = std::get<Slots>(list).derived->joined;
  if (joined && joined->home == std::get<Slots>(list).home) return *joined;
  const Elements elements = elements_of(b, list);
  joined = std::make_shared<Joined>(convert_at_home(b, list, layout_for(elements), elements));
  return *joined;
}

List unless_worn(Builder& b, List list) {
  if (!is_worn(list)) return list;
  Joined joined = indexable(b, list);
  joined.pieces = nullptr;
  joined.wear = nullptr;
  return joined;
}

std::optional<Slots> as_slots(Builder& b, const List& list) {
  if (const Slots* slots = std::get_if<Slots>(&list)) return *slots;
  const Joined& cut = std::get<Joined>(list);
  if (!cut.pieces) return std::nullopt;
  std::vector<Value*> items = *cut.pieces;
  if (cut.layout.form == Form::kStack) {
    for (Value*& item : items) item = squeeze(*cut.home, item, cut.layout.axis);
  }
  Slots slots = slots_of(b, items, cut.elements.type);
  slots.home = cut.home;
  slots.wear = cut.wear;
  add_wear(slots, 1.0 / 16);
  return slots;
}

List chain(Builder& b, std::vector<List> lists, const std::optional<Demand>& demand) {
  const List first = lists.front();
  std::erase_if(lists, is_surely_empty);
  if (lists.size() <= 1) return lists.empty() ? first : lists.front();
  if (std::ranges::all_of(lists, [](const List& list) { return form_of(list) == Form::kSlots; })) {
    std::vector<Value*> items;
    for (const List& list : lists) {
      const Slots slots = *as_slots(b, list);
      items.insert(items.end(), slots.items->begin(), slots.items->end());
    }
    Slots joined = as_slots(b, lists.front())->with_items(b, items);
    add_wear(joined, 1.0 / 64);
    return joined;
  }

  Elements elements;
  for (const List& list : lists) elements = unite(b.dims(), elements, elements_of(b, list));
  elements = refine(b.dims(), elements, demand);
  JoinLayout layout = layout_for(elements, demand);
  // Equal shapes fit any axis, so a list that is already joined need not move.
  const bool may_stay = !demand && layout.form == Form::kStack;
  for (const List& list : lists) {
    const Joined* joined = std::get_if<Joined>(&list);
    if (may_stay && joined && joined->layout.form != Form::kPacked) layout = joined->layout;
  }
  std::vector<Joined> parts;
  parts.reserve(lists.size());
  for (const List& list : lists) parts.push_back(convert(b, list, layout, elements));
  return join(b, std::move(parts));
}

List join(Builder& b, std::vector<Joined> parts) {
  if (parts.front().layout.form != Form::kPacked) align(b, parts);

  std::vector<Value*> tensors = tensors_of(parts.front());
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::vector<Value*> column;
    column.reserve(parts.size());
    for (const Joined& part : parts) column.push_back(tensors_of(part)[i]);
    tensors[i] = concat(b, std::move(column), axis_of_tensor(parts.front(), i));
  }
  return with_tensors(b, parts.front(), tensors);
}

Value* exact_data_shape(Builder& b, const JoinLayout& layout, const Elements& elements,
                        Value* length) {
  const std::vector<Value*> extents = data_extents(b, layout, elements, length);
  return std::ranges::count(extents, nullptr) > 0 ? nullptr : concat(b.outermost(extents), extents);
}

}  // namespace cleave::sequences
