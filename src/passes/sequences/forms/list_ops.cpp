#include "passes/sequences/forms/list_ops.h"

#include <fmt/format.h>

#include <algorithm>

#include "cleave/rules.h"
#include "emit/ops.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/forms/packed.h"

namespace cleave::sequences {
namespace {

/// The position if it is a constant, counted from the front if the length is one too.
std::optional<int64_t> constant_position(Builder& b, const List& list, Value* position,
                                         bool may_be_end) {
  const std::optional<int64_t> length = known_length(b, list).constant();
  std::optional<int64_t> index = b.facts().integer(position);
  if (!length) return index;
  const int64_t last = may_be_end ? *length : *length - 1;
  if (last < 0 || (index && (*index < -*length || *index > last))) {
    throw CertainFailure(
        {"sequence.bad-position",
         index ? fmt::format("position {} is outside a sequence of length {}", *index, *length)
               : "an element of an empty sequence is asked for",
         last < 0 ? "it has no elements"
                  : fmt::format("positions run from {} to {}", -*length, last),
         "check the position, and how many pieces the split gives"});
  }
  return index < 0 && index ? *index + *length : index;
}

/// The position as an index that is not negative.
Value* from_front(Builder& b, const List& list, Value* position) {
  Value* index = as_index(b, position);
  const Dim known = *b.facts(index).scalar();
  if (b.dims().is_nonnegative(known)) return index;
  Value* wrapped = add(b, index, length_of(b, list));
  return known.constant() ? wrapped : where(b, less(b, index, 0), wrapped, index);
}

/// An index into a window, as a scalar position in the whole list.
Value* in_whole(Builder& b, const Window& window, Value* index) {
  const Dim position = b.dims().add(*b.facts(window.start).scalar(), *b.facts(index).scalar());
  for (Value* bound : {window.start, window.end}) {
    const std::optional<int64_t> gap = b.dims().sub(position, *b.facts(bound).scalar()).constant();
    if (gap) return gap == 0 ? bound : add(b, bound, scalar_constant(b, *gap));
  }
  return add(b, window.start, as_scalar(b, index));
}

/// The extent that the element has on the list's axis, if that is a constant fit for a Gather.
std::optional<int64_t> fixed_size(Builder& b, const Joined& list, const Value* position) {
  if (list.shapes || !list.elements.axes || !list.layout.rank) return std::nullopt;
  const Extent& extent = (*list.elements.axes)[static_cast<size_t>(list.layout.axis)];
  std::optional<int64_t> size = extent.is_ragged ? std::nullopt : extent.dim.constant();
  if (list.chunk && b.is_not_last(*b.facts(position).scalar(), known_length(b, list))) {
    size = b.facts().integer(list.chunk);
  }
  return size > 0 && size <= kMostGathered ? size : std::nullopt;
}

Value* slice_at(Builder& b, const Joined& list, Value* position) {
  Builder& home = *list.home;
  const int64_t axis = list.layout.axis;
  const std::optional<int64_t> index = b.facts().integer(position);
  // Otherwise the start is looked up, so that a position past the end fails as it did before.
  const bool needs_no_lookup = known_length(b, list).constant() || !b.target().runtime_sizes;
  // ONNX clamps an end that is past the axis, but tract does not.
  const auto clamp = [&](Builder& where, Value* end) {
    return min(where, end, extent_of(home, list.data, axis));
  };
  if (list.chunk && index >= 0 && needs_no_lookup) {
    Value* start = mul(b, list.chunk, *index);
    Value* end = add(b, start, list.chunk);
    return slice(b, list.data, axis, start, b.facts().integer(end) ? end : clamp(b, end));
  }
  Value* ends = list.chunk ? nullptr : home.op("CumSum", {list.sizes, scalar_constant(home, 0)});
  Value* starts = ends ? sub(home, ends, list.sizes)
                       : range(home, extent_of(home, list.data, axis), list.chunk);
  if (const std::optional<int64_t> size = index ? std::nullopt : fixed_size(b, list, position)) {
    Value* at = as_index(b, position);
    const bool is_each_row = size == 1;
    return gather_run(b, list.data, axis, is_each_row ? at : gather(b, starts, at), *size);
  }
  if (!ends) ends = clamp(home, add(home, starts, list.chunk));
  // As columns, the bounds answer a scalar position with the shape that Slice wants.
  const auto bound = [&](Value* bounds) {
    return index ? gather(b, bounds, *index) : gather(b, unsqueeze(home, bounds, 1), position);
  };
  return b.op("Slice", {list.data, bound(starts), bound(ends), list_constant(b, {axis})});
}

void check_type(ElementType list, ElementType element) {
  if (list == element || list == ElementType::kUndefined || element == ElementType::kUndefined)
    return;
  // Runtimes check types as they load a model, so it does not matter whether this node runs.
  throw Refusal(
      {"sequence.mixed-types",
       fmt::format("a {} tensor goes into a sequence of {}", name_of(element), name_of(list)),
       "the elements of a sequence share one type",
       "cast the tensor, or set the dtype of SequenceEmpty"});
}

/// The list as Slots that nothing else shares, if the position makes that form possible.
std::optional<Slots> take_slots(Builder& b, List& list, std::optional<int64_t> index) {
  if (!index || form_of(list) != Form::kSlots) return std::nullopt;
  Slots* own = std::get_if<Slots>(&list);
  Slots slots = own ? std::move(*own) : *as_slots(b, list);
  slots.home = &b;
  return slots;
}

std::optional<List> overwrite(Builder& b, const List& list, Value* element, const Value* position) {
  const Joined* stack = std::get_if<Joined>(&list);
  if (!stack || !stack->erased_at ||
      b.facts(stack->erased_at).scalar() != b.facts(position).scalar() || !stack->elements.axes ||
      layout_for(unite(b.dims(), stack->elements, Elements::of(b.facts(element)))).form !=
          Form::kStack) {
    return std::nullopt;
  }
  return with_tensors(b, list,
                      {b.op("ScatterND", {stack->data_before_erase, stack->erased_at, element})});
}

/// Leaves out the parts that add nothing to the axis. onnxruntime lets them have any shape, and
/// other engines do not. If all parts are empty, the first gives the result its shape.
void drop_empty(Builder& b, std::vector<Value*>& parts, int64_t axis) {
  const auto is_filled = [&](const Value* part) {
    const std::optional<Shape>& shape = b.facts(part).shape;
    return shape && std::ranges::all_of(*shape, [&](Dim dim) { return b.dims().is_positive(dim); });
  };
  const auto adds_nothing = [&](const Value* part) {
    const std::optional<Shape>& shape = b.facts(part).shape;
    const Result<size_t> resolved = resolve_axis(axis, shape ? shape->size() : 0);
    return resolved && (*shape)[*resolved] == 0;
  };
  const auto first = parts.begin() + (std::ranges::any_of(parts, is_filled) ? 0 : 1);
  parts.erase(std::remove_if(first, parts.end(), adds_nothing), parts.end());
}

Value* concat_at_unknown_rank(Builder& b, const List& list, int64_t axis, bool stacks) {
  const Joined& joined = std::get<Joined>(list);
  const Form direct = stacks ? Form::kStack : Form::kSlices;
  if (joined.layout.form == direct && joined.layout.axis == axis) return joined.data;
  return unpack(b, pack(b, list, joined.elements), axis, stacks);
}

}  // namespace

List sublist(Builder& b, const Joined& list, Value* start, Value* end) {
  const Dim stop = end ? *b.facts(end).scalar() : known_length(b, list);
  if (*b.facts(start).scalar() == stop) return slots_of(b, {}, list.elements.type);
  if (const std::optional<Window>& window = list.window) {
    return view_through(b, {window->whole, in_whole(b, *window, start),
                            end ? in_whole(b, *window, end) : window->end});
  }
  const Operand to = end ? Operand(end) : kEnd;
  std::vector<Value*> tensors = tensors_of(list);
  for (size_t i = 1; i < tensors.size(); ++i) tensors[i] = slice(b, tensors[i], 0, start, to);
  const auto offset = [&](Value* index) {
    if (!list.sizes || b.facts().integer(index) == 0) return index;
    return list.chunk ? mul(b, index, list.chunk)
                      : gather(b, running_sums(*list.home, list.sizes), index);
  };
  Value* from = offset(start);
  tensors[0] = slice(b, list.data, list.layout.axis, from, end ? offset(end) : to);
  return with_tensors(b, list, tensors);
}

List view_through(Builder& b, const Window& window) {
  List list = sublist(b, *window.whole, as_index(b, window.start), as_index(b, window.end));
  if (Joined* joined = std::get_if<Joined>(&list)) joined->window = window;
  return list;
}

Form form_when_indexed(Builder& b, const List& list) {
  const Joined* joined = std::get_if<Joined>(&list);
  return (joined ? joined->layout : layout_for(elements_of(b, list))).form;
}

Value* element_at(Builder& b, const List& list, Value* position) {
  const std::optional<int64_t> index = constant_position(b, list, position, false);
  if (const Slots* slots = std::get_if<Slots>(&list); slots && index) {
    return (*slots->items)[static_cast<size_t>(*index)];
  }
  const Joined joined = indexable(b, list);
  if (const std::optional<Window>& window = joined.window) {
    return element_at(b, *window->whole, in_whole(b, *window, from_front(b, list, position)));
  }
  const int64_t axis = joined.layout.axis;
  const bool is_stack = joined.layout.form == Form::kStack;
  if (joined.pieces && index) {
    Value* piece = (*joined.pieces)[static_cast<size_t>(*index)];
    return is_stack ? squeeze(*joined.home, piece, axis) : piece;
  }
  position = index ? scalar_constant(b, *index) : as_scalar(b, to_int64(b, position));
  Value* element =
      is_stack ? gather(b, joined.data, position, axis) : slice_at(b, joined, position);
  if (joined.shapes) element = reshape(b, element, shape_at(b, joined, position));
  std::optional<Shape> shape = shape_of_one(b.dims(), joined.elements, b.depth());
  if (!shape) return element;
  if (joined.chunk && b.is_not_last(*b.facts(position).scalar(), known_length(b, joined))) {
    (*shape)[static_cast<size_t>(axis)] = *b.facts(joined.chunk).scalar();
  }
  return b.assume(element, *shape);
}

List insert_element(Builder& b, List list, Value* element, Value* position,
                    const std::optional<Demand>& demand) {
  check_type(type_of(list), b.facts(element).type);
  list = unless_worn(b, std::move(list));
  if (Facts facts = b.facts(element); facts.type == ElementType::kUndefined) {
    facts.type = type_of(list);
    b.facts().set(element, std::move(facts));
  }
  const Dim length = known_length(b, list);
  const bool is_at_back = !position || length == 0 || b.facts(position).scalar() == length;
  std::optional<int64_t> index =
      position ? constant_position(b, list, position, true) : std::nullopt;
  if (is_at_back) index = length.constant();
  if (std::optional<Slots> slots = take_slots(b, list, index)) {
    std::deque<Value*>& items = slots->edit();
    items.insert(items.begin() + *index, element);
    if (slots->type == ElementType::kUndefined) slots->type = b.facts(element).type;
    return *std::move(slots);
  }
  const Slots added = slots_of(b, {element}, type_of(list));
  if (std::optional<List> overwritten = overwrite(b, list, element, position)) return *overwritten;
  if (is_at_back) return chain(b, {list, added}, demand);
  if (index == 0) return chain(b, {added, list}, demand);
  const Joined joined = indexable(b, list);
  Value* at = from_front(b, joined, position);
  return chain(
      b, {sublist(b, joined, list_constant(b, {0}), at), added, sublist(b, joined, at, nullptr)},
      demand);
}

List erase_element(Builder& b, List list, Value* position) {
  if (!position) position = scalar_constant(b, -1);
  list = unless_worn(b, std::move(list));
  std::optional<int64_t> index = constant_position(b, list, position, false);
  if (known_length(b, list) == 1) return slots_of(b, {}, type_of(list));
  if (std::optional<Slots> slots = take_slots(b, list, index)) {
    std::deque<Value*>& items = slots->edit();
    items.erase(items.begin() + *index);
    return *std::move(slots);
  }
  const Joined joined = indexable(b, list);
  Value* at = from_front(b, joined, position);
  List before = sublist(b, joined, list_constant(b, {0}), at);
  if (index == -1) return before;
  List rest = chain(b, {before, sublist(b, joined, add(b, at, 1), nullptr)}, std::nullopt);
  if (Joined* stack = std::get_if<Joined>(&rest);
      stack && !joined.sizes && joined.layout.axis == 0) {
    stack->data_before_erase = joined.data;
    stack->erased_at = at;
  }
  return rest;
}

Value* concat_elements(Builder& b, const List& list, int64_t axis, bool stacks) {
  const Dim length = known_length(b, list);
  if (length == 0) {
    throw CertainFailure({"sequence.concat-of-nothing", "an empty sequence is concatenated",
                          "the result would have no shape", "give the sequence an element"});
  }
  const Elements elements = elements_of(b, list);
  JoinLayout layout{stacks ? Form::kStack : Form::kSlices, axis, elements.rank()};
  if (layout.rank) {
    const Result<size_t> resolved = resolve_axis(axis, *layout.rank + (stacks ? 1 : 0));
    if (!resolved) throw CertainFailure(resolved.error());
    layout.axis = static_cast<int64_t>(*resolved);
  }
  // A whole tensor moves in fewer steps than its pieces do, unless they are of differing sizes.
  const Joined* joined = std::get_if<Joined>(&list);
  if (!joined || (joined->pieces && joined->layout != layout && (joined->sizes || !layout.rank))) {
    std::vector<Value*> items = tensors_of(*as_slots(b, list));
    for (Value*& item : items) item = stacks ? unsqueeze(b, item, axis) : item;
    add_wear(list, 1);
    if (!stacks) drop_empty(b, items, axis);
    return concat(b, std::move(items), axis);
  }
  if (!layout.rank) return concat_at_unknown_rank(b, list, axis, stacks);

  Value* data = convert(b, list, layout, elements).data;
  // A run that gets this far has elements, so the data has their extents.
  Shape shape = b.facts(data).shape.value_or(Shape{});
  for (size_t i = 0; !shape.empty() && i < *layout.rank; ++i) {
    const Extent& extent = (*elements.axes)[i];
    const auto at = static_cast<size_t>(layout.axis);
    if (!extent.is_ragged && (stacks || i != at)) shape[stacks && i >= at ? i + 1 : i] = extent.dim;
  }
  return shape.empty() || data == joined->data ? data : b.assume(data, shape);
}

}  // namespace cleave::sequences
