// Operators that pick elements out by position or by value.
#include <fmt/format.h>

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

/// onnxruntime reads the largest end of a backward slice as the smallest; the spec does not.
bool is_disputed(Dim end, Dim step) {
  return step.constant() && step.offset < 0 &&
         end.constant() >= std::numeric_limits<int32_t>::max();
}

Dim sliced_extent(Site& site, Dim extent, Dim start, Dim end, Dim step) {
  Dims& dims = site.dims;
  const Shape arguments{start, end, step};
  Site::require(step != 0);
  if (step.constant() && start.constant() && end.constant()) {
    if (is_disputed(end, step)) {
      site.misjudged_from(extent);
    } else if (extent.constant()) {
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

void slice(Site& site) {
  const Facts& input = site.in(0);
  if (!input.shape) {
    const Shape ends = site.in(2).contents.value_or(Shape{});
    const Shape steps = site.in(4).contents.value_or(Shape{});
    for (size_t i = 0; i < std::min(ends.size(), steps.size()); ++i) {
      if (is_disputed(ends[i], steps[i])) site.load_check = LoadCheck::kMisjudges;
    }
    return;
  }
  Shape shape = *input.shape;
  site.out().shape = site.unknown(shape.size());
  const std::optional<std::vector<Dim>> starts = site.dims_in("starts", 1);
  const std::optional<std::vector<Dim>> ends = site.dims_in("ends", 2);
  std::optional<std::vector<int64_t>> axes = site.list("axes", 3);
  for (const size_t list : {1, 2, 3, 4}) site.require_rank(list, 1);
  if (!axes || (axes->empty() && !starts)) return;
  Site::require(!axes->empty() || !site.has(3) || starts->empty());
  if (axes->empty()) {
    axes->resize(starts->size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  const std::optional<std::vector<Dim>> steps =
      site.has(4) ? site.in(4).contents : std::vector<Dim>(axes->size(), 1);
  const auto fits = [&](const auto& list) { return list && list->size() == axes->size(); };
  const bool is_known = fits(starts) && fits(ends) && fits(steps);
  Site::require(is_known || !starts || !ends || !steps);
  std::vector<bool> is_sliced(shape.size());
  for (size_t i = 0; i < axes->size(); ++i) {
    const size_t axis = site.axis((*axes)[i], shape.size());
    Site::require(!is_sliced[axis]);
    is_sliced[axis] = true;
    Dim& dim = shape[axis];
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

void gather_along(Site& site, std::string_view axis_name) {
  if (!site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  const auto axis = static_cast<ptrdiff_t>(site.axis(site.integer(axis_name, 0), shape.size()));
  if (!site.in(1).shape) return;
  shape.insert(shape.erase(shape.begin() + axis), site.in(1).shape->begin(),
               site.in(1).shape->end());
  site.out().shape = shape;
}

void gather(Site& site) {
  gather_along(site, "axis");
  gather_contents(site);
}

/// Each uint8 holds several elements of the last axis.
void gather_quantized(Site& site) {
  site.out().type = site.in(2).type;
  const int64_t bits = site.integer("bits", 4);
  if (site.in(0).type == kUndefined || !site.in(0).shape || bits < 1) return;
  Dims& dims = site.dims;
  const int64_t packed = site.in(0).type == kUint8 ? 8 / bits : 1;
  Shape blocks = *site.in(0).shape;
  Dim& quantized = blocks[site.axis(site.integer("quantize_axis", 1), blocks.size())];
  quantized = dims.ceil_div(dims.mul(quantized, packed), site.integer("block_size", 128));
  const Shape scales = site.shape_of_rank(2, blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) Site::require_same(blocks[i], scales[i]);
  site.require_rank(3, blocks.size());
  gather_along(site, "gather_axis");
  if (site.out().rank() > 0) site.out().shape->back() = dims.mul(site.out().shape->back(), packed);
}

void scatter(Site& site) {
  same_shape(site);
  if (site.node.op != "TensorScatter" || !site.in(0).shape) return;
  const Shape& cache = *site.in(0).shape;
  const Shape update = site.shape_of_rank(1, cache.size());
  const int64_t axis = site.integer("axis", -2);
  site.require_axis(axis);
  Site::require_same(cache[0], site.shape_of_rank(2, 1)[0]);
  for (size_t i = 0; i < cache.size(); ++i) {
    if (i != site.axis(axis, cache.size())) Site::require_same(cache[i], update[i]);
    Site::require_nonnegative(site.dims.sub(cache[i], update[i]));
  }
}

void gather_nd(Site& site) {
  const std::optional<Shape>& data = site.in(0).shape;
  const std::optional<Shape>& indices = site.in(1).shape;
  site.require_rank(0, 1, kHighestRank);
  site.require_rank(1, 1, kHighestRank);
  if (!data || !indices || !indices->back().constant()) return;
  const Dim consumed = site.dims.add(indices->back(), site.integer("batch_dims", 0));
  Site::require(consumed.constant() && static_cast<uint64_t>(consumed.offset) <= data->size());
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
  if (rank == 0) site.load_check = LoadCheck::kMisjudges;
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
  site.require_rank(0, 1, kHighestRank);
  site.out().shape = with_extent(site, site.node.integer("axis"), selected_from(site, 1));
}

void unique(Site& site) {
  const std::optional<int64_t> axis = site.node.integer("axis");
  const std::optional<Shape>& input = site.in(0).shape;
  const Dim count =
      axis && input ? site.dims.extent(site.shape_level, (*input)[site.axis(*axis, input->size())])
                    : selected_from(site, 0);
  site.out().shape = with_extent(site, axis, count);
  site.set_output(1, kInt64, Shape{count});
  site.set_output(2, kInt64, site.unknown(1));
  site.set_output(3, kInt64, Shape{count});
}

void top_k(Site& site) {
  site.set_output(1, kInt64, std::nullopt);
  const std::optional<int64_t> stored = site.node.integer("k");
  const Dim k = stored ? *stored : site.extent_in(1);
  Site::require_same(site.shape_of_rank(1, 1)[0], 1);
  if (!site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  Dim& extent = shape[site.axis(site.integer("axis", -1), shape.size())];
  if (extent.constant() && k.constant() > extent.offset) {
    throw Contradiction{
        fmt::format("TopK: {} of {} elements are asked for", k.offset, extent.offset)};
  }
  extent = k;
  site.out().shape = shape;
  site.set_output(1, kInt64, shape);
}

void one_hot(Site& site) {
  site.set_output(0, site.in(2).type, site.in(0).shape);
  site.require_rank(0, 1, kHighestRank);
  site.require_rank(1, 0, 1);
  if (site.in(1).rank() == 1) Site::require_same(site.in(1).shape->front(), 1);
  Site::require_same(site.shape_of_rank(2, 1)[0], 2);
  if (!site.out().shape) return;
  Shape& shape = *site.out().shape;
  const auto axis = static_cast<ptrdiff_t>(site.axis(site.integer("axis", -1), shape.size() + 1));
  shape.insert(shape.begin() + axis, site.extent_in(1));
}

}  // namespace

void add_indexing_rules(RuleTable& table) {
  table.add({"Slice"}, since(1), {slice, {1, 2, 3, 4}});
  table.add({"Gather"}, since(1), {gather});
  table.add({"GatherElements"}, since(11),
            {[](Site& site) { site.out().shape = site.in(1).shape; }});
  table.add({"GatherND"}, since(11), {gather_nd});
  table.add({"Scatter", "ScatterElements", "ScatterND", "TensorScatter"}, since(9), {scatter});
  table.add({"NonZero"}, since(9), {non_zero, {0}});
  table.add({"Compress"}, since(9), {compress, {1}});
  table.add({"Unique"}, since(11), {unique, {0}});
  table.add({"TopK"}, since(1), {top_k, {1}});
  table.add({"OneHot"}, since(9), {one_hot, {1}});
  table.add({"NonMaxSuppression"}, since(10),
            {[](Site& site) { site.set_output(0, kInt64, Shape{selected_from(site, 1), 3}); },
             {0, 1, 2, 3, 4}});
  table.add_microsoft({"GatherND"}, {gather_nd});
  table.add_microsoft({"GatherBlockQuantized"}, {gather_quantized});
}

}  // namespace cleave::facts
