// Operators that pick elements out by position or by value.
#include <algorithm>
#include <limits>
#include <numeric>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

/// Exporters write "to the end" as a number near the largest int64.
constexpr int64_t kFar = std::numeric_limits<int64_t>::max() / 2;

struct Stride {
  int64_t first = 0;
  int64_t count = 0;
};

Stride constant_stride(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (extent == 0) return {};
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  const bool is_forward = step > 0;
  start = std::clamp<int64_t>(start, 0, is_forward ? extent : extent - 1);
  end = std::clamp<int64_t>(end, is_forward ? 0 : -1, is_forward ? extent : extent - 1);
  const int64_t span = end - start;
  if (is_forward ? span <= 0 : span >= 0) return {start, 0};
  return {start, (span - (is_forward ? 1 : -1)) / step + 1};
}

/// Where a bound of a forward slice falls, if its sign is known.
std::optional<Dim> clamped(Dims& dims, Dim at, Dim extent) {
  if (at.constant() >= kFar) return extent;
  if (dims.is_nonnegative(at)) return dims.min(at, extent);
  if (at.constant()) return at.offset <= -kFar ? 0 : dims.max(dims.add(extent, at), 0);
  return std::nullopt;
}

Dim sliced_extent(Site& site, Dim extent, Dim start, Dim end, Dim step) {
  Dims& dims = site.dims;
  const Shape arguments{start, end, step};
  if (step.constant() && step != 0 && start.constant() && end.constant()) {
    // onnxruntime reads the largest end of a backward slice as the smallest; the spec does not.
    const bool is_disputed = step.offset < 0 && end.offset >= std::numeric_limits<int32_t>::max();
    if (extent.constant() && !is_disputed) {
      return constant_stride(extent.offset, start.offset, end.offset, step.offset).count;
    }
    if (step == -1 && start == -1 && end.offset <= -kFar) return extent;
  }
  const std::optional<Dim> from = clamped(dims, start, extent);
  const std::optional<Dim> to = clamped(dims, end, extent);
  if (step.constant() > 0 && from && to && dims.level(arguments) == 0) {
    return dims.div(dims.add(dims.max(dims.sub(*to, *from), 0), step.offset - 1), step);
  }
  std::optional<Dim> limit;
  const Dim distance = dims.sub(end, start);
  const bool signs_agree = dims.is_nonnegative(start) && dims.is_nonnegative(end);
  if (step.constant() > 0 && (signs_agree || dims.is_nonnegative(distance))) {
    limit = dims.max(distance, 0);
  }
  // The whole extent is a fair limit only if each trip has computed that much anyway.
  if (site.in(0).content_level == site.depth) limit = limit ? dims.min(*limit, extent) : extent;
  return dims.extent(std::max(dims.level(arguments), dims.level(extent)), limit, extent);
}

std::optional<std::vector<Dim>> slice_argument(Site& site, std::string_view name, size_t input) {
  const Attribute* attribute = site.node.find(name);
  if (!attribute) return site.in(input).contents;
  return std::vector<Dim>(attribute->integers.begin(), attribute->integers.end());
}

void slice(Site& site) {
  const Facts& input = site.in(0);
  if (!input.shape) return;
  Shape shape = *input.shape;
  site.out().shape = site.unknown(shape.size());
  const std::optional<std::vector<Dim>> starts = slice_argument(site, "starts", 1);
  const std::optional<std::vector<Dim>> ends = slice_argument(site, "ends", 2);
  std::optional<std::vector<int64_t>> axes = site.list("axes", 3);
  if (!axes || (axes->empty() && !starts)) return;
  if (axes->empty()) {
    axes->resize(starts->size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  const std::optional<std::vector<Dim>> steps =
      site.has(4) ? site.in(4).contents : std::vector<Dim>(axes->size(), 1);
  const auto fits = [&](const auto& list) { return list && list->size() == axes->size(); };
  const bool is_known = fits(starts) && fits(ends) && fits(steps);
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = shape[site.axis((*axes)[i], shape.size())];
    dim =
        is_known ? sliced_extent(site, dim, (*starts)[i], (*ends)[i], (*steps)[i]) : site.unknown();
  }
  site.out().shape = shape;

  if (!input.contents || !is_known || axes->size() != 1 || !shape[0].constant()) return;
  const Dim start = starts->front();
  const Dim step = steps->front();
  if (!start.constant() || !ends->front().constant()) return;
  const Stride stride =
      constant_stride(std::ssize(*input.contents), start.offset, ends->front().offset, step.offset);
  std::vector<Dim>& picked = site.out().contents.emplace();
  for (int64_t i = 0; i < stride.count; ++i) {
    picked.push_back((*input.contents)[static_cast<size_t>(stride.first + i * step.offset)]);
  }
}

void gather_contents(Site& site) {
  const std::optional<std::vector<Dim>>& table = site.in(0).contents;
  if (!table || !site.in(1).contents) return;
  Dims& dims = site.dims;
  const int64_t count = std::ssize(*table);
  const bool holds_extents =
      std::ranges::all_of(*table, [&](Dim dim) { return dims.is_nonnegative(dim); });
  std::vector<Dim>& picked = site.out().contents.emplace();
  for (const Dim index : *site.in(1).contents) {
    if (index.constant() >= -count && index.offset < count) {
      picked.push_back(
          (*table)[static_cast<size_t>(index.offset + (index.offset < 0 ? count : 0))]);
    } else {
      const Level level = site.out().content_level;
      picked.push_back(holds_extents ? dims.extent(level) : dims.integer(level));
    }
  }
}

void gather(Site& site) {
  if (!site.in(0).shape || !site.in(1).shape) return;
  Shape shape = *site.in(0).shape;
  const auto axis = static_cast<ptrdiff_t>(site.axis(site.integer("axis", 0), shape.size()));
  shape.insert(shape.erase(shape.begin() + axis), site.in(1).shape->begin(),
               site.in(1).shape->end());
  site.out().shape = shape;
  gather_contents(site);
}

void gather_nd(Site& site) {
  const std::optional<Shape>& data = site.in(0).shape;
  const std::optional<Shape>& indices = site.in(1).shape;
  if (!data || !indices || indices->empty() || !indices->back().constant()) return;
  const Dim consumed = site.dims.add(indices->back(), site.integer("batch_dims", 0));
  if (!consumed.constant() || static_cast<size_t>(consumed.offset) > data->size()) return;
  Shape& shape = site.out().shape.emplace(indices->begin(), indices->end() - 1);
  shape.insert(shape.end(), data->begin() + consumed.offset, data->end());
}

/// An extent that depends on the data, up to the number of elements of an input.
Dim selected_from(Site& site, size_t input) {
  const std::optional<Shape>& shape = site.in(input).shape;
  return site.dims.extent(site.shape_level,
                          shape ? std::optional(site.dims.product(*shape)) : std::nullopt);
}

void non_zero(Site& site) {
  const size_t rank = site.in(0).rank().value_or(0);  // Runtimes disagree about scalars.
  const Dim rows =
      rank > 0 ? Dim(static_cast<int64_t>(rank)) : site.dims.extent(site.in(0).shape_level);
  site.set_output(0, kInt64, Shape{rows, selected_from(site, 0)});
}

/// The first input's shape with one extent replaced; flat if there is no axis.
std::optional<Shape> with_extent(Site& site, std::optional<int64_t> axis, Dim extent) {
  if (!axis) return Shape{extent};
  std::optional<Shape> shape = site.in(0).shape;
  if (shape) (*shape)[site.axis(*axis, shape->size())] = extent;
  return shape;
}

void compress(Site& site) {
  site.out().shape = with_extent(site, site.node.integer("axis"), selected_from(site, 1));
}

void unique(Site& site) {
  const Dim count = selected_from(site, 0);
  site.out().shape = with_extent(site, site.node.integer("axis"), count);
  site.set_output(1, kInt64, Shape{count});
  site.set_output(2, kInt64, site.unknown(1));
  site.set_output(3, kInt64, Shape{count});
}

void top_k(Site& site) {
  const std::optional<int64_t> stored = site.node.integer("k");
  const Dim k = stored ? *stored : site.in(1).scalar().value_or(site.unknown());
  site.out().shape = with_extent(site, site.integer("axis", -1), k);
  site.set_output(1, kInt64, site.out().shape);
}

void one_hot(Site& site) {
  site.set_output(0, site.in(2).type, site.in(0).shape);
  if (!site.out().shape) return;
  Shape& shape = *site.out().shape;
  const auto axis = static_cast<ptrdiff_t>(site.axis(site.integer("axis", -1), shape.size() + 1));
  shape.insert(shape.begin() + axis, site.in(1).scalar().value_or(site.unknown()));
}

}  // namespace

void add_indexing_rules(RuleTable& table) {
  table.add({"Slice"}, {slice, {1, 2, 3, 4}});
  table.add({"Gather"}, {gather});
  table.add({"GatherElements"}, {[](Site& site) { site.out().shape = site.in(1).shape; }});
  table.add({"GatherND"}, {gather_nd});
  table.add({"NonZero"}, {non_zero, {0}});
  table.add({"Compress"}, {compress, {1}});
  table.add({"Unique"}, {unique, {0}});
  table.add({"TopK"}, {top_k, {1}});
  table.add({"OneHot"}, {one_hot, {1}});
  table.add({"NonMaxSuppression"},
            {[](Site& site) { site.set_output(0, kInt64, Shape{selected_from(site, 1), 3}); },
             {0, 1, 2, 3, 4}});
}

}  // namespace cleave::facts
