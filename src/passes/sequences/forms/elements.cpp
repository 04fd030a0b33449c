#include "passes/sequences/forms/elements.h"

#include <algorithm>

#include "cleave/rules.h"

namespace cleave::sequences {
namespace {

std::optional<Dim> limit_of(const Extent& extent) {
  return extent.is_ragged ? extent.limit : extent.dim;
}

bool is_never_zero(const Dims& dims, const Extent& extent) {
  return extent.is_ragged ? extent.is_never_zero : dims.is_positive(extent.dim);
}

Extent unite(Dims& dims, const Extent& a, const Extent& b) {
  if (!a.is_ragged && !b.is_ragged && a.dim == b.dim) return a;
  const bool constants_differ = a.dim.constant() && b.dim.constant() && a.dim != b.dim;
  Extent both{a.dim.constant() ? a.dim : b.dim, true,
              a.surely_differs || b.surely_differs || constants_differ};
  if (limit_of(a) && limit_of(b)) both.limit = dims.max(*limit_of(a), *limit_of(b));
  both.is_never_zero = is_never_zero(dims, a) && is_never_zero(dims, b);
  return both;
}

}  // namespace

Elements Elements::of(const Facts& tensor) {
  Elements elements{.type = tensor.type, .may_exist = true};
  if (!tensor.shape) {
    elements.shared_shape = tensor.shape_level;
    return elements;
  }
  elements.axes.emplace();
  for (const Dim dim : *tensor.shape) elements.axes->push_back({dim});
  return elements;
}

Elements unite(Dims& dims, const Elements& a, const Elements& b) {
  if (!a.may_exist) return b.may_exist || a.type == ElementType::kUndefined ? b : a;
  if (!b.may_exist) return a;
  Elements both{.type = a.type == ElementType::kUndefined ? b.type : a.type, .may_exist = true};
  if (!a.axes || a.rank() != b.rank()) return both;
  both.axes.emplace();
  for (size_t i = 0; i < a.axes->size(); ++i) {
    both.axes->push_back(unite(dims, (*a.axes)[i], (*b.axes)[i]));
  }
  return both;
}

Elements refine(Dims& dims, Elements elements, const std::optional<Demand>& demand) {
  if (!demand || !elements.may_exist) return elements;
  if (!elements.axes) {
    if (demand->stacks) {
      elements.shared_shape =
          std::min(demand->level, elements.shared_shape.value_or(demand->level));
    }
    return elements;
  }
  std::vector<Extent>& axes = *elements.axes;
  const Result<size_t> joined = resolve_axis(demand->axis, axes.size());
  if (!demand->stacks && !(joined && is_never_zero(dims, axes[*joined]))) return elements;
  for (size_t i = 0; i < axes.size(); ++i) {
    Extent& extent = axes[i];
    const bool is_joined = !demand->stacks && i == *joined;
    // Elements that surely differ belong to a run that fails, but not yet.
    if (is_joined || extent.surely_differs) continue;
    if (extent.is_ragged || dims.level(extent.dim) > demand->level)
      extent = {dims.extent(demand->level)};
  }
  return elements;
}

Elements across_trips(Dims& dims, Elements elements, Level loop) {
  if (elements.shared_shape >= loop) elements.shared_shape.reset();
  if (!elements.axes) return elements;
  for (Extent& extent : *elements.axes) {
    if (!extent.is_ragged && dims.level(extent.dim) < loop) continue;
    const std::optional<Dim> limit = limit_of(extent);
    extent.limit = limit ? dims.bound(*limit, loop) : std::nullopt;
    extent.is_never_zero = is_never_zero(dims, extent);
    extent.is_ragged = true;
  }
  return elements;
}

bool covers(const Elements& claim, const Elements& actual) {
  if (!actual.may_exist || !claim.may_exist) return !actual.may_exist;
  if (!claim.axes) return !claim.shared_shape;
  return claim.rank() == actual.rank() &&
         std::ranges::equal(
             *claim.axes, *actual.axes, [](const Extent& claimed, const Extent& found) {
               return claimed.is_ragged ? !claimed.limit
                                        : !found.is_ragged && claimed.dim == found.dim;
             });
}

std::optional<Shape> shape_of_one(Dims& dims, const Elements& elements, Level depth) {
  if (!elements.axes) return std::nullopt;
  Shape shape;
  for (const Extent& extent : *elements.axes) {
    const Dim least = extent.is_never_zero ? 1 : 0;
    const auto spare = extent.limit ? std::optional(dims.sub(*extent.limit, least)) : std::nullopt;
    shape.push_back(extent.is_ragged ? dims.add(dims.extent(depth, spare), least) : extent.dim);
  }
  return shape;
}

JoinLayout layout_for(const Elements& elements, const std::optional<Demand>& demand) {
  if (!elements.axes) return {Form::kPacked};
  const std::vector<Extent>& axes = *elements.axes;
  const ptrdiff_t ragged = std::ranges::count_if(axes, &Extent::is_ragged);
  if (ragged == 0 && demand) {
    if (const Result<size_t> axis =
            resolve_axis(demand->axis, axes.size() + (demand->stacks ? 1 : 0))) {
      return {demand->stacks ? Form::kStack : Form::kSlices, static_cast<int64_t>(*axis),
              axes.size()};
    }
  }
  if (ragged != 1) return {ragged == 0 ? Form::kStack : Form::kPacked, 0, axes.size()};
  return {Form::kSlices, std::ranges::find_if(axes, &Extent::is_ragged) - axes.begin(),
          axes.size()};
}

}  // namespace cleave::sequences
