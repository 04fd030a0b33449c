// Operators that sample an image at new positions.
#include <algorithm>
#include <cmath>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

/// Up to here a float holds every integer.
constexpr double kLargestExact = 1 << 24;

/// Whether the scale's product with any extent below 2^20 is exact in a float.
bool is_simple(float scale) {
  int exponent = 0;
  const float digits = std::frexp(scale, &exponent) * 16;
  return scale > 0 && digits == std::floor(digits);
}

/// Some runtimes multiply in float and others in double, so an extent is known only where both
/// give the same. A symbolic one never is: in float even a scale of 1 changes 2^24 + 1.
Dim scaled(Site& site, Dim extent, float scale) {
  if (extent.constant()) {
    const double exact = std::floor(static_cast<double>(extent.offset) * scale);
    const double rounded = std::floor(static_cast<float>(extent.offset) * scale);
    if (exact == rounded && exact >= 0 && exact <= kLargestExact)
      return static_cast<int64_t>(exact);
  }
  if (extent.constant() || !is_simple(scale)) site.misjudged_from(extent);
  return site.dims.extent(site.dims.level(extent));
}

/// The sizes that keep the aspect ratio, where no rounding can change them.
Shape proportional(Site& site, const Shape& extents, const Shape& sizes, bool is_at_most) {
  std::vector<double> ratios;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i].constant() > 0 && sizes[i].constant() > 0) {
      ratios.push_back(static_cast<double>(sizes[i].offset) /
                       static_cast<double>(extents[i].offset));
    }
  }
  Shape result = site.unknown(extents.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    if (ratios.size() == extents.size()) {
      const double ratio = is_at_most ? std::ranges::min(ratios) : std::ranges::max(ratios);
      const double size = ratio * static_cast<double>(extents[i].offset);
      const double float_error = 4 * size / kLargestExact;
      if (std::abs(size - std::round(size)) + float_error < 0.5) result[i] = std::llround(size);
    }
    if (!result[i].constant()) site.misjudged_from(extents[i]);
  }
  return result;
}

std::optional<std::vector<float>> scales_of(Site& site) {
  if (const Attribute* stored = site.node.find("scales")) return stored->reals;
  const bool has_region = site.node.op == "Resize" && site.opset >= 11;
  return site.inference.reals(site.node.input(has_region ? 2 : 1));
}

/// The new extents of the resized axes.
Shape resized(Site& site, Shape extents) {
  const std::optional<std::vector<float>> scales = scales_of(site);
  if (scales && !scales->empty()) {
    Site::require(scales->size() == extents.size());
    // The spec scales only the region here, and onnxruntime the whole.
    if (site.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
      return site.unknown(extents.size());
    }
    for (size_t i = 0; i < extents.size(); ++i) extents[i] = scaled(site, extents[i], (*scales)[i]);
    return extents;
  }
  const std::optional<Shape> sizes = site.shape_in(3);
  const bool may_have_scales = !scales && site.has(site.opset >= 11 ? 2 : 1);
  if (!may_have_scales) site.require_rank(3, 1);
  Site::require(may_have_scales || site.opset < 11 || (site.has(3) && sizes != Shape{}));
  if (!sizes || sizes->empty()) return site.unknown(extents.size());
  Site::require(sizes->size() == extents.size());
  const std::string_view policy = site.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return *sizes;
  // onnxruntime leaves an axis alone here if it is counted from the back.
  const Attribute* axes = site.node.find("axes");
  if (axes && std::ranges::any_of(axes->integers, [](int64_t axis) { return axis < 0; })) {
    site.load_check = LoadCheck::kMisjudges;
    return site.unknown(extents.size());
  }
  return proportional(site, extents, *sizes, policy == "not_larger");
}

void resize(Site& site) {
  const Attribute* listed = site.node.find("axes");
  // Without the input's rank this still finds whether load-time inference can go wrong.
  const size_t count = std::max(scales_of(site).value_or(std::vector<float>{}).size(),
                                site.length_of(3).value_or(0));
  if (!site.in(0).shape) {
    if (count == 0 || count > kHighestRank) return;
    const Shape extents = resized(site, site.unknown(count));
    if (!listed) site.out().shape = extents;
    return;
  }
  Shape shape = *site.in(0).shape;
  const std::vector<size_t> axes =
      *site.axes(listed ? listed->integers : std::vector<int64_t>{}, shape.size());
  Shape extents;
  for (const size_t axis : axes) extents.push_back(shape[axis]);
  extents = resized(site, extents);
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = extents[i];
  site.out().shape = shape;
}

void grid_sample(Site& site) {
  const std::optional<size_t> rank = site.in(0).shape ? site.in(0).rank() : site.in(1).rank();
  if (!rank) return;
  Site::require(site.opset >= 20 ? *rank >= 3 : *rank == 4);
  const Shape grid = site.shape_of_rank(1, *rank);
  Shape& shape = site.out().shape.emplace(site.shape_of_rank(0, *rank));
  Site::require_same(shape[0], grid[0]);
  Site::require_same(grid.back(), std::ssize(grid) - 2);
  std::copy(grid.begin() + 1, grid.end() - 1, shape.begin() + 2);
}

void affine_grid(Site& site) {
  site.require_rank(1, 1);
  std::optional<Shape> shape = site.shape_in(1);
  if (!shape) return;
  Site::require(shape->size() == 4 || shape->size() == 5);
  shape->erase(shape->begin() + 1);
  shape->push_back(std::ssize(*shape) - 1);
  site.out().shape = std::move(shape);
}

void pool_regions(Site& site) {
  const Dim channels = site.shape_of_rank(0, 4)[1];
  const Dim regions = site.shape_of_rank(1, 2)[0];
  Site::require_same(regions, site.shape_of_rank(2, 1)[0]);
  Shape size{site.integer("output_height", 1), site.integer("output_width", 1)};
  if (const Attribute* pooled = site.node.find("pooled_shape")) {
    size.assign(pooled->integers.begin(), pooled->integers.end());
  }
  Site::require(size.size() == 2);
  site.out().shape = {regions, channels, size[0], size[1]};
}

}  // namespace

void add_resampling_rules(RuleTable& table) {
  table.add({"Resize", "Upsample"}, since(7), {resize, {1, 2, 3}});
  table.add({"GridSample"}, since(16), {grid_sample});
  table.add({"AffineGrid"}, since(20), {affine_grid, {1}});
  table.add({"MaxRoiPool", "RoiAlign"}, since(1), {pool_regions});
  table.add_microsoft({"GridSample"}, {grid_sample});
}

}  // namespace cleave::facts
