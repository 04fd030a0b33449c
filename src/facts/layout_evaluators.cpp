// Operators that only move elements, and so keep every bit.
#include <cmath>
#include <numeric>

#include "arrays/numbers.h"
#include "facts/evaluation.h"

namespace cleave::facts {
namespace {

/// Fills the result from the source. `locate` turns an index into the one into an index into the
/// other, or says that the element stays as it is.
template <typename Locate>
void fetch(Array& result, const Array& source, Locate locate) {
  Extents place;
  for_each_index(result.shape, [&](size_t offset, Index index) {
    place.assign(index.begin(), index.end());
    if (locate(index, place)) copy_element(source, offset_of(place, source.shape), result, offset);
  });
}

void constant(Evaluation& e) {
  decline_unless(!e.site.node.attributes.empty());
  const Attribute& value = *e.site.node.attributes.front();
  decline_unless(value.integers.size() + value.reals.size() == e.out().size() ||
                 value.name == "value_int");
  if (value.name == "value_int") return store(e.out(), 0, value.integer);
  const std::string_view bytes =
      value.reals.empty() ? bytes_of(value.integers) : bytes_of(value.reals);
  decline_unless(bytes.size() == e.out().bytes.size());
  e.out().bytes = bytes;
}

void constant_of_shape(Evaluation& e) {
  const Attribute* value = e.site.node.find("value");
  if (!value || value->tensors.empty()) return;
  const std::optional<Array> fill = e.site.inference.decoded(*value->tensors.front());
  decline_unless(fill && fill->size() == 1);
  for (size_t i = 0, size = e.out().size(); i < size; ++i) copy_element(*fill, 0, e.out(), i);
}

void reshape(Evaluation& e) {
  decline_unless(e.in(0).bytes.size() == e.out().bytes.size());
  e.out().bytes = e.in(0).bytes;
}

void transpose(Evaluation& e) {
  const auto rank = std::ssize(e.in(0).shape);
  Extents order(e.in(0).shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (const Attribute* given = e.site.node.find("perm")) {
    decline_unless(std::ranges::is_permutation(given->integers, order));
    order = given->integers;
  }
  decline_unless(std::ssize(e.out().shape) == rank);
  fetch(e.out(), e.in(0), [&](Index index, Extents& place) {
    for (size_t i = 0; i < order.size(); ++i) place[static_cast<size_t>(order[i])] = index[i];
    return true;
  });
}

/// The rule has found how many elements each axis keeps.
void slice(Evaluation& e) {
  const Extents& shape = e.in(0).shape;
  const Extents starts = e.list("starts", 1);
  const Extents axes = e.list("axes", 3);
  const Extents steps = e.list("steps", 4);
  decline_unless(e.out().shape.size() == shape.size());
  decline_unless((axes.empty() || axes.size() == starts.size()) &&
                 (steps.empty() || steps.size() == starts.size()));
  Extents first(shape.size(), 0);
  Extents step(shape.size(), 1);
  for (size_t i = 0; i < starts.size(); ++i) {
    const auto axis = static_cast<size_t>(
        wrapped(axes.empty() ? static_cast<int64_t>(i) : axes[i], std::ssize(shape)));
    const int64_t start = starts[i] < 0 ? starts[i] + shape[axis] : starts[i];
    first[axis] = std::max<int64_t>(std::min(start, shape[axis] - 1), 0);
    if (!steps.empty()) step[axis] = std::clamp(steps[i], -shape[axis], shape[axis]);
  }
  fetch(e.out(), e.in(0), [&](Index index, Extents& place) {
    for (size_t i = 0; i < place.size(); ++i) place[i] = first[i] + index[i] * step[i];
    return true;
  });
}

void concat(Evaluation& e) {
  const size_t axis = e.axis(1);
  int64_t start = 0;
  Extents place;
  for (size_t i = 0; i < e.inputs.size(); ++i) {
    const Array& part = e.in(i);
    decline_unless(axis < part.shape.size());
    for_each_index(part.shape, [&](size_t offset, Index index) {
      place.assign(index.begin(), index.end());
      place[axis] += start;
      copy_element(part, offset, e.out(), offset_of(place, e.out().shape));
    });
    start += part.shape[axis];
  }
}

void split(Evaluation& e) {
  const size_t axis = e.axis(0);
  int64_t start = 0;
  for (Array& piece : e.outputs) {
    decline_unless(axis < piece.shape.size());
    fetch(piece, e.in(0), [&](Index, Extents& place) {
      place[axis] += start;
      return true;
    });
    start += piece.shape[axis];
  }
}

void tile(Evaluation& e) {
  const Extents& shape = e.in(0).shape;
  decline_unless(e.out().shape.size() == shape.size());
  fetch(e.out(), e.in(0), [&](Index, Extents& place) {
    for (size_t i = 0; i < place.size(); ++i) place[i] %= shape[i];
    return true;
  });
}

void pad(Evaluation& e) {
  const Extents& shape = e.in(0).shape;
  const Extents pads = e.list("pads", 1);
  decline_unless(e.site.text("mode", "constant") == "constant" && e.has(1) && !e.has(3));
  decline_unless(pads.size() == 2 * shape.size() && e.out().shape.size() == shape.size());
  decline_unless(std::ranges::all_of(pads, [](int64_t width) { return width >= 0; }));
  if (e.has(2)) broadcast_into(e.out(), e.in(2));
  fetch(e.out(), e.in(0), [&](Index, Extents& place) {
    for (size_t i = 0; i < place.size(); ++i) {
      place[i] -= pads[i];
      if (place[i] < 0 || place[i] >= shape[i]) return false;
    }
    return true;
  });
}

void triangle(Evaluation& e) {
  const bool is_upper = e.site.integer("upper", 1) != 0;
  const int64_t diagonal = e.has(1) ? integer_at(e.in(1), 0) : 0;
  decline_unless(e.out().shape.size() >= 2);
  fetch(e.out(), e.in(0), [&](Index index, Extents&) {
    const int64_t above = index.back() - index[index.size() - 2];
    return is_upper ? above >= diagonal : above <= diagonal;
  });
}

void gather(Evaluation& e) {
  const size_t axis = e.axis(0);
  const Array& positions = e.in(1);
  decline_unless(e.out().shape.size() + 1 == e.in(0).shape.size() + positions.shape.size());
  fetch(e.out(), e.in(0), [&](Index index, Extents& place) {
    const size_t offset = offset_of(index.subspan(axis, positions.shape.size()), positions.shape);
    const auto at = place.begin() + static_cast<ptrdiff_t>(axis);
    place.insert(place.erase(at, at + std::ssize(positions.shape)),
                 wrapped(integer_at(positions, offset), e.in(0).shape[axis]));
    return true;
  });
}

/// Where in the first input GatherElements and ScatterElements find what `index` stands for.
size_t element_offset(const Evaluation& e, Index index, size_t axis) {
  const Extents& shape = e.in(0).shape;
  decline_unless(index.size() == shape.size());
  Extents place(index.begin(), index.end());
  place[axis] = wrapped(integer_at(e.in(1), offset_of(index, e.in(1).shape)), shape[axis]);
  return offset_of(place, shape);
}

/// The same for GatherND and ScatterND.
size_t tuple_offset(const Evaluation& e, Index index, size_t batch_axes) {
  const Extents& shape = e.in(0).shape;
  const Extents& tuples = e.in(1).shape;
  decline_unless(batch_axes < tuples.size() && tuples.size() <= index.size() + 1);
  const size_t outer = tuples.size() - 1;
  Extents tuple(index.begin(), index.begin() + static_cast<ptrdiff_t>(outer));
  Extents place(index.begin(), index.begin() + static_cast<ptrdiff_t>(batch_axes));
  for (tuple.push_back(0); tuple.back() < tuples.back(); ++tuple.back()) {
    decline_unless(place.size() < shape.size());
    place.push_back(wrapped(integer_at(e.in(1), offset_of(tuple, tuples)), shape[place.size()]));
  }
  place.insert(place.end(), index.begin() + static_cast<ptrdiff_t>(outer), index.end());
  return offset_of(place, shape);
}

size_t indexed_offset(const Evaluation& e, Index index) {
  return e.op().ends_with("ND")
             ? tuple_offset(e, index, static_cast<size_t>(e.site.integer("batch_dims", 0)))
             : element_offset(e, index, e.axis(0));
}

void gather_indexed(Evaluation& e) {
  for_each_index(e.out().shape, [&](size_t offset, Index index) {
    copy_element(e.in(0), indexed_offset(e, index), e.out(), offset);
  });
}

/// Of two writes to one place, either may be the last.
void scatter(Evaluation& e) {
  decline_unless(e.site.text("reduction", "none") == "none");
  reshape(e);
  std::vector<bool> is_written(e.out().size());
  for_each_index(e.in(2).shape, [&](size_t offset, Index index) {
    const size_t place = indexed_offset(e, index);
    decline_unless(!is_written[place] || e.out().element(place) == e.in(2).element(offset));
    is_written[place] = true;
    copy_element(e.in(2), offset, e.out(), place);
  });
}

void one_hot(Evaluation& e) {
  const Array& positions = e.in(0);
  const double depth = real_at(e.in(1), 0);
  decline_unless(e.in(1).size() == 1 && depth >= 1 && depth < 0x1p31 && e.in(2).size() == 2);
  Extents shape = positions.shape;
  const int64_t axis = wrapped(e.site.integer("axis", -1), std::ssize(shape) + 1);
  const int64_t classes = *shape.insert(shape.begin() + axis, static_cast<int64_t>(depth));
  Array& result = e.make_output(shape);
  for_each_index(shape, [&](size_t offset, Index index) {
    Extents place(index.begin(), index.end());
    place.erase(place.begin() + axis);
    const double position = real_at(positions, offset_of(place, positions.shape));
    decline_unless(position == std::floor(position) && (position >= 0 || e.site.opset >= 11));
    const int64_t here = index[static_cast<size_t>(axis)];
    const bool is_hot = position == static_cast<double>(position < 0 ? here - classes : here);
    copy_element(e.in(2), is_hot ? 1 : 0, result, offset);
  });
}

void compress(Evaluation& e) {
  Extents kept;
  for (size_t i = 0, size = e.in(1).size(); i < size; ++i) {
    if (integer_at(e.in(1), i) != 0) kept.push_back(static_cast<int64_t>(i));
  }
  Array source = e.in(0);
  const bool has_axis = e.site.node.find("axis") != nullptr;
  if (!has_axis) source.shape = {static_cast<int64_t>(source.size())};
  const size_t axis = has_axis ? e.axis(0) : 0;
  decline_unless(e.in(1).shape.size() == 1 && e.in(1).shape[0] <= source.shape[axis]);
  Extents shape = source.shape;
  shape[axis] = std::ssize(kept);
  fetch(e.make_output(shape), source, [&](Index index, Extents& place) {
    place[axis] = kept[static_cast<size_t>(index[axis])];
    return true;
  });
}

}  // namespace

void add_layout_evaluators(EvaluatorTable& table) {
  table["Constant"] = {constant};
  table["ConstantOfShape"] = {constant_of_shape};
  table["Reshape"] = table["Flatten"] = table["Squeeze"] = table["Unsqueeze"] = {reshape};
  table["Transpose"] = {transpose};
  table["Slice"] = {slice};
  table["Concat"] = {concat};
  table["Split"] = {split};
  table["Expand"] = {[](Evaluation& e) { broadcast_into(e.out(), e.in(0)); }};
  table["Tile"] = {tile};
  table["Pad"] = {pad};
  table["Trilu"] = {triangle};
  table["Gather"] = {gather};
  table["GatherElements"] = table["GatherND"] = {gather_indexed};
  table["ScatterElements"] = table["ScatterND"] = {scatter};
  table["OneHot"] = {one_hot, true};
  table["Compress"] = {compress, true};
}

}  // namespace cleave::facts
