#include "passes/sequences/forms/packed.h"

#include "emit/ops.h"

namespace cleave::sequences {
namespace {

using enum ElementType;

Value* shape_from(Builder& b, std::initializer_list<Operand> extents) {
  std::vector<Value*> parts;
  for (const Operand& extent : extents) parts.push_back(extent.in(b));
  return concat(b, std::move(parts));
}

Value* indices_where(Builder& b, Value* mask) { return flatten(b, b.op("NonZero", {mask})); }

Value* reduce(Builder& b, std::string_view op, Value* table, int64_t axis) {
  if (b.opset() >= since::kReduceAxesAsInput)
    return b.op(op, {table, list_constant(b, {axis})}, {{"keepdims", 0}});
  return b.op(op, {table}, {{"axes", std::vector{axis}}, {"keepdims", 0}});
}

/// For each of `total` steps, the start and the size of the run that it lies in.
struct Runs {
  Runs(Builder& b, Value* run_sizes, Value* total) {
    Value* filled = gather(b, run_sizes, indices_where(b, less(b, 0, run_sizes)));
    Value* bounds = running_sums(b, filled);
    // A 1 where each run starts, and past the end, so that nothing here is ever empty.
    Value* marks = b.op("ScatterElements", {zeros(b, kInt64, add(b, total, 1)), bounds,
                                            expand(b, 1, shape_of(b, bounds))});
    Value* run = sub(b, slice(b, b.op("CumSum", {marks, scalar_constant(b, 0)}), 0, 0, -1), 1);
    starts = gather(b, bounds, run);
    sizes = gather(b, filled, run);
  }

  Value* starts;
  Value* sizes;
};

/// A tensor seen as [outer, total, inner] around one axis.
struct AroundAxis {
  AroundAxis(Builder& b, Value* before, Value* extent, Value* after)
      : outer(product(b, before)),
        total(extent),
        inner(product(b, after)),
        is_leading(b.facts().integer(outer) == 1) {}

  Value* outer;
  Value* total;
  Value* inner;
  bool is_leading;  ///< The joined and the packed order are then the same.
};

/// Where each row of [outer * total, inner] lies once the runs are packed one after another.
Value* packed_rows(Builder& b, const AroundAxis& view, Value* sizes) {
  const Runs runs(b, sizes, view.total);
  Value* first = add(b, mul(b, runs.starts, sub(b, view.outer, 1)), range(b, view.total));
  return flatten(b, add(b, first, mul(b, unsqueeze(b, range(b, view.outer), 1), runs.sizes)));
}

Value* as_rows(Builder& b, Value* tensor, const AroundAxis& view) {
  return reshape(b, tensor, shape_from(b, {mul(b, view.outer, view.total), view.inner}));
}

Value* swap_leading(Builder& b, Value* tensor, Value* first, Value* second, Value* inner) {
  return move_axis(b, reshape(b, tensor, shape_from(b, {first, second, inner})), 1, 0);
}

Value* table_row(Builder& b, Value* shape, bool is_mixed) {
  if (!is_mixed) return shape;
  // A longer shape makes a row that fits no other, and so an error in place of a wrong result.
  Value* blanks = list_constant(b, std::vector<int64_t>(kMixedRankWidth, -1));
  return b.assume(concat(b, {shape, slice(b, blanks, 0, shape_of(b, shape), kEnd)}),
                  {kMixedRankWidth});
}

Value* without_padding(Builder& b, const Joined& packed, Value* row) {
  return packed.layout.rank ? row : gather(b, row, indices_where(b, less(b, -1, row)));
}

int64_t width_of(const JoinLayout& layout) {
  return layout.rank ? static_cast<int64_t>(*layout.rank) : kMixedRankWidth;
}

void pack_slots(Builder& b, const Slots& slots, Joined& packed) {
  if (slots.items->empty()) {
    packed.data = b.constant(packed.elements.type, {0});
    packed.sizes = list_constant(b, {});
    packed.shapes = b.constant(kInt64, {0, width_of(packed.layout)});
    return;
  }
  std::vector<Value*> data;
  std::vector<Value*> sizes;
  std::vector<Value*> rows;
  for (Value* item : *slots.items) {
    data.push_back(flatten(b, item));
    sizes.push_back(shape_of(b, data.back()));
    rows.push_back(unsqueeze(b, table_row(b, shape_of(b, item), !packed.layout.rank), 0));
  }
  packed.data = concat(b, std::move(data));
  packed.sizes = concat(b, std::move(sizes));
  packed.shapes = concat(b, std::move(rows));
}

void pack_cut(Builder& b, const Joined& cut, Joined& packed) {
  const int64_t axis = cut.layout.axis;
  Value* shape = shape_of(b, cut.data);
  Value* before = extents_before(b, shape, axis);
  Value* after = extents_after(b, shape, axis);
  const AroundAxis view(b, before, extent_of(b, cut.data, axis), after);
  Value* step = mul(b, view.outer, view.inner);
  const auto row_with = [&](Value* extent) {
    return table_row(b, concat(b, {before, extent, after}), !packed.layout.rank);
  };
  Value* data = cut.data;
  if (cut.layout.form == Form::kStack) {
    if (!view.is_leading) data = swap_leading(b, data, view.outer, view.total, view.inner);
    // Not arithmetic on an Expand, which OpenVINO gives one row where it should have none.
    packed.sizes = expand(b, step, view.total);
    packed.shapes = expand(b, row_with(list_constant(b, {})), shape_from(b, {view.total, 1}));
  } else {
    if (!view.is_leading) {
      Value* rows = packed_rows(b, view, cut.sizes);
      Value* inverse = b.op("ScatterElements", {rows, rows, range(b, shape_of(b, rows))});
      data = gather(b, as_rows(b, data, view), inverse);
    }
    Value* common = row_with(list_constant(b, {0}));
    Value* is_axis = sub(b, row_with(list_constant(b, {1})), common);
    packed.sizes = mul(b, cut.sizes, step);
    packed.shapes = add(b, common, mul(b, unsqueeze(b, cut.sizes, 1), is_axis));
  }
  packed.data = flatten(b, data);
}

/// The shape that ConcatFromSequence goes by: that of the first element that is not empty, or else
/// of the first. With no elements, 0 for each extent that is not fixed.
Value* first_shape(Builder& b, const Joined& packed) {
  Value* spare = b.constant(kInt64, {1, width_of(packed.layout)});
  Value* filled = concat(b, {indices_where(b, packed.sizes), list_constant(b, {0})});
  Value* first = gather(b, filled, scalar_constant(b, 0));
  Value* shape = without_padding(b, packed, gather(b, concat(b, {packed.shapes, spare}), first));
  if (packed.elements.rank() < 1 || !packed.layout.rank) return shape;
  std::vector<Value*> extents;
  for (const Extent& extent : *packed.elements.axes) {
    const bool is_fixed = !extent.is_ragged && extent.dim.constant();
    extents.push_back(is_fixed ? list_constant(b, {extent.dim.offset})
                               : gather(b, shape, int64_t{std::ssize(extents)}));
  }
  return concat(b, std::move(extents));
}

}  // namespace

Joined pack(Builder& b, const List& list, const Elements& elements) {
  ++b.workspace().tally.costs;
  Joined packed{{Form::kPacked, 0, elements.rank()}, elements, &b};
  const Joined* joined = std::get_if<Joined>(&list);
  if (!joined) {
    pack_slots(b, std::get<Slots>(list), packed);
  } else if (joined->layout.form != Form::kPacked) {
    pack_cut(b, *joined, packed);
  } else {
    packed.data = joined->data;
    packed.sizes = joined->sizes;
    packed.shapes =
        joined->layout == packed.layout
            ? joined->shapes
            : with_width(b, joined->shapes, list_constant(b, {width_of(packed.layout)}));
  }
  b.assume(packed.shapes, {known_length(b, packed), width_of(packed.layout)});
  return packed;
}

Value* shape_at(Builder& b, const Joined& packed, Value* position) {
  return without_padding(b, packed, gather(b, packed.shapes, position));
}

Value* extents_on_axis(Builder& b, const Joined& packed, int64_t axis) {
  Value* column =
      axis >= 0 ? list_constant(b, {axis}) : add(b, shape_of(b, first_shape(b, packed)), axis);
  return gather(b, packed.shapes, as_scalar(b, column), 1);
}

Value* unpack(Builder& b, const Joined& packed, int64_t axis, bool stacks) {
  Value* shape = first_shape(b, packed);
  // A new axis at -1 follows all the old ones, as one at the rank does.
  const int64_t gap = !stacks || axis >= 0 ? axis : axis == -1 ? kMixedRankWidth : axis + 1;
  Value* before = extents_before(b, shape, gap);
  Value* after = stacks ? slice(b, shape, 0, gap, kEnd) : extents_after(b, shape, axis);
  Value* sizes = stacks ? nullptr : extents_on_axis(b, packed, axis);
  Value* total = stacks ? length_of(b, packed) : gather(b, running_sums(b, sizes), -1);
  const AroundAxis view(b, before, total, after);
  Value* data = packed.data;
  if (!view.is_leading) {
    data = stacks ? swap_leading(b, data, total, view.outer, view.inner)
                  : gather(b, as_rows(b, data, view), packed_rows(b, view, sizes));
  }
  return reshape(b, data, concat(b, {before, total, after}));
}

Value* with_width(Builder& b, Value* shapes, Value* width) {
  Value* padding = expand(b, -1, shape_from(b, {extent_of(b, shapes, 0), width}));
  return slice(b, concat(b, {shapes, padding}, 1), 1, 0, width);
}

Value* without_spare_columns(Builder& b, Value* shapes) {
  Value* spare_row = expand(b, -1, shape_from(b, {1, kMixedRankWidth}));
  Value* largest = reduce(b, "ReduceMax", concat(b, {shapes, spare_row}), 0);
  return gather(b, shapes, indices_where(b, less(b, -1, largest)), 1);
}

Value* sizes_of_shapes(Builder& b, Value* shapes) {
  // With a spare row and a spare column, the reduction is never over an empty tensor.
  Value* width = add(b, extent_of(b, shapes, 1), 1);
  Value* table = concat(b, {with_width(b, shapes, width), expand(b, 1, shape_from(b, {1, width}))});
  Value* products = reduce(b, "ReduceProd", b.op("Abs", {table}), 1);
  return b.assume(slice(b, products, 0, 0, -1), {b.facts(shapes).shape->front()});
}

}  // namespace cleave::sequences
