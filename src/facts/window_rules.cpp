// Convolutions, pooling, and the other operators that slide a window.
#include <algorithm>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

/// The sliding window along one spatial axis.
struct Window {
  Window(Site& site, size_t axis, size_t axes, Dim weight_extent) {
    const auto setting = [&](std::string_view name, size_t index, size_t count, Dim otherwise) {
      const Attribute* list = site.node.find(name);
      if (!list) return otherwise;
      Site::require(list->integers.size() == count);
      return Dim(list->integers[index]);
    };
    Dims& dims = site.dims;
    kernel = setting("kernel_shape", axis, axes, weight_extent);
    reach = dims.add(dims.mul(dims.sub(kernel, 1), setting("dilations", axis, axes, 1)), 1);
    stride = setting("strides", axis, axes, 1);
    Site::require(stride.offset > 0 && kernel != 0);
    before = setting("pads", axis, 2 * axes, 0);
    after = setting("pads", axis + axes, 2 * axes, 0);
    extra = setting("output_padding", axis, axes, 0);
    if (site.node.op == "ConvTranspose" && site.node.find("output_shape")) {
      output = setting("output_shape", axis, axes, 0);
    }
    pads_to_same = site.text("auto_pad", "").starts_with("SAME");
    is_valid_only = site.text("auto_pad", "") == "VALID";
    has_unused_pads =
        site.node.find("pads") && (pads_to_same || (is_valid_only && (before != 0 || after != 0)));
  }

  Dim kernel;
  Dim reach;
  Dim stride;
  Dim before;
  Dim after;
  Dim extra;
  std::optional<Dim> output;
  bool pads_to_same;
  bool is_valid_only;
  /// Beside `auto_pad`, onnxruntime's kernels ignore `pads` and its inference does not.
  bool has_unused_pads;
};

/// How far the window can move.
Dim room_for(Dims& dims, Dim extent, const Window& window) {
  return dims.sub(dims.add(extent, dims.add(window.before, window.after)), window.reach);
}

/// An extent about which the spec, the kernel and load-time inference do not all agree.
Dim disputed(Site& site, Dim extent, const Window& window) {
  site.misjudged_from(extent);
  return site.dims.extent(site.dims.level(Shape{extent, window.reach}));
}

Dim convolved(Site& site, Dim extent, const Window& window) {
  Dims& dims = site.dims;
  if (window.has_unused_pads) Site::require_nonnegative(room_for(dims, extent, window));
  if (window.has_unused_pads) return disputed(site, extent, window);
  if (window.pads_to_same) return dims.ceil_div(extent, window.stride);
  return dims.add(dims.div(room_for(dims, extent, window), window.stride), 1);
}

Dim pooled(Site& site, Dim extent, const Window& window) {
  Dims& dims = site.dims;
  const Dim rounded_down = convolved(site, extent, window);
  // onnxruntime pads as if there were no dilation.
  if (window.pads_to_same && window.reach != window.kernel) return disputed(site, extent, window);
  if (site.integer("ceil_mode", 0) == 0 || window.has_unused_pads) return rounded_down;
  const bool can_start_outside =
      dims.less(window.reach, dims.add(window.stride, window.after)) != false;
  if (window.pads_to_same) {
    if (can_start_outside) site.misjudged_from(extent);
    return rounded_down;
  }
  const Dim room = room_for(dims, extent, window);
  const Dim rounded_up = dims.ceil_div(dims.add(room, window.stride), window.stride);
  // A window that overhangs by a stride gives nothing, and by two a negative extent.
  Site::require_nonnegative(dims.sub(dims.add(room, dims.mul(window.stride, 2)), 1));
  if (rounded_up == 0) site.misjudged_from(extent);
  // With VALID the spec rounds down even so, and onnxruntime does not.
  if (window.is_valid_only && rounded_up != rounded_down) return disputed(site, extent, window);
  if (!can_start_outside) return rounded_up;
  // onnxruntime drops a window that starts in the end padding. The spec does from opset 22.
  const Dim inside =
      dims.min(rounded_up, dims.ceil_div(dims.add(extent, window.before), window.stride));
  const bool is_specified = site.node.is_standard() && site.opset >= 22;
  return inside == rounded_up || is_specified ? inside : disputed(site, extent, window);
}

Dim spread(Site& site, Dim extent, const Window& window) {
  Dims& dims = site.dims;
  if (window.output) {
    // Load-time inference leaves out an axis that shrinks.
    if (dims.less(*window.output, extent) != false) site.misjudged_from(extent);
    return *window.output;
  }
  if (window.has_unused_pads) return disputed(site, extent, window);
  const Dim last = dims.add(window.reach, window.extra);
  if (!window.pads_to_same) {
    const Dim whole = dims.add(dims.mul(dims.sub(extent, 1), window.stride), last);
    return dims.sub(whole, dims.add(window.before, window.after));
  }
  // onnxruntime only ever trims, and its inference adds the output padding afterwards.
  if (window.extra != 0) site.misjudged_from(extent);
  if (dims.less(last, window.stride) == false) return dims.mul(extent, window.stride);
  return dims.extent(dims.level(Shape{extent, last}));
}

/// The rank that the input must have, if anything tells.
std::optional<size_t> rank_of(const Site& site, const std::optional<Shape>& weights) {
  if (site.in(0).shape) return site.in(0).rank();
  if (weights) return weights->size();
  for (const std::string_view name : {"kernel_shape", "strides", "dilations", "output_padding"}) {
    if (const Attribute* list = site.node.find(name)) return list->integers.size() + 2;
  }
  const Attribute* pads = site.node.find("pads");
  return pads ? std::optional(pads->integers.size() / 2 + 2) : std::nullopt;
}

bool is_channels_last(const Site& site) { return site.integer("channels_last", 0) != 0; }

/// The first input's shape, with the channels as its second axis.
Shape channels_first(const Site& site, size_t rank) {
  Site::require(rank >= 3 && rank <= kHighestRank);
  Shape shape = site.shape_of_rank(0, rank);
  if (is_channels_last(site)) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  Site::require(shape[1] != 0);  // onnxruntime's blocked layout has no room for that.
  return shape;
}

void set_shape(Site& site, Shape shape) {
  if (is_channels_last(site)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  site.out().shape = std::move(shape);
}

void slide(Site& site, Shape shape, const Shape& weights,
           Dim (*extent_of)(Site&, Dim, const Window&)) {
  for (size_t i = 2; i < shape.size(); ++i) {
    shape[i] = extent_of(site, shape[i], Window(site, i - 2, shape.size() - 2, weights[i]));
    Site::require_nonnegative(shape[i]);
  }
  set_shape(site, std::move(shape));
}

void convolve_with(Site& site, size_t input) {
  const std::optional<size_t> rank = rank_of(site, site.in(input).shape);
  if (!rank) return;
  Shape shape = channels_first(site, *rank);
  const Shape weights = site.shape_of_rank(input, *rank);
  const bool is_transposed = site.node.op == "ConvTranspose";
  const Dim grouped = site.dims.mul(weights[1], site.integer("group", 1));
  Site::require_same(shape[1], is_transposed ? weights[0] : grouped);
  Site::require_multiple(shape[1], site.integer("group", 1));
  shape[1] = is_transposed ? grouped : weights[0];
  slide(site, shape, weights, is_transposed ? spread : convolved);
}

void convolve(Site& site) { convolve_with(site, 1); }

void integer_convolve(Site& site) {
  site.out().type = kInt32;
  convolve(site);
}

void quantized_convolve(Site& site) {
  site.out().type = site.in(7).type;
  convolve_with(site, 3);
}

void pool(Site& site) {
  site.set_output(1, kInt64, std::nullopt);
  const std::optional<size_t> rank = rank_of(site, std::nullopt);
  if (!rank || !site.node.find("kernel_shape")) return;
  slide(site, channels_first(site, *rank), Shape(*rank), pooled);
  site.set_output(1, kInt64, site.out().shape);
}

void global_pool(Site& site) {
  if (!site.in(0).shape) return;
  Shape shape = channels_first(site, site.in(0).shape->size());
  std::fill(shape.begin() + 2, shape.end(), 1);
  set_shape(site, std::move(shape));
}

void unpool(Site& site) {
  const std::optional<size_t> rank = rank_of(site, std::nullopt);
  if (!rank || !site.node.find("kernel_shape")) return;
  site.require_rank(1, *rank);
  slide(site, channels_first(site, *rank), Shape(*rank), spread);
  if (!site.has(2)) return;
  Site::require_same(site.shape_of_rank(2, 1)[0], static_cast<int64_t>(*rank));
  site.out().shape = site.shape_in(2).value_or(site.unknown(*rank));
}

void columns_to_image(Site& site) {
  const Shape input = site.shape_of_rank(0, 3);
  const Dim axes = site.shape_of_rank(1, 1)[0];
  Site::require_same(axes, site.shape_of_rank(2, 1)[0]);
  for (const std::string_view name : {"dilations", "strides", "pads"}) {
    const Attribute* list = site.node.find(name);
    if (list)
      Site::require_same(site.dims.mul(axes, name == "pads" ? 2 : 1), std::ssize(list->integers));
  }
  const std::optional<Shape> image = site.shape_in(1);
  const std::optional<Shape> block = site.shape_in(2);
  if (!image || !block) return;
  Shape& shape =
      site.out().shape.emplace(Shape{input[0], site.dims.div(input[1], site.dims.product(*block))});
  shape.insert(shape.end(), image->begin(), image->end());
}

void causal_convolve(Site& site) {
  Dims& dims = site.dims;
  const Shape input = site.shape_of_rank(0, 3);
  const Dim history =
      dims.mul(dims.sub(site.shape_of_rank(1, 3)[2], 1), site.integer("dilation", 1));
  site.out().shape = input;
  site.set_output(1, site.in(0).type, Shape{input[0], input[1], history});
}

}  // namespace

void add_window_rules(RuleTable& table) {
  table.add({"Conv", "ConvTranspose", "DeformConv"}, since(1), {convolve});
  table.add({"ConvInteger"}, since(10), {integer_convolve});
  table.add({"QLinearConv"}, since(10), {quantized_convolve});
  table.add({"AveragePool", "LpPool", "MaxPool"}, since(1), {pool});
  table.add({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, since(1), {global_pool});
  table.add({"MaxUnpool"}, since(9), {unpool, {2}});
  table.add({"Col2Im"}, since(18), {columns_to_image, {1, 2}});
  table.add({"CausalConvWithState"}, since(27), {causal_convolve});

  table.add_microsoft({"FusedConv"}, {convolve});
  table.add_microsoft({"QLinearConv"}, {quantized_convolve});
  table.add_microsoft({"QLinearAveragePool"}, {pool});
  table.add_microsoft({"QLinearGlobalAveragePool"}, {global_pool});
}

}  // namespace cleave::facts
