// Products, convolutions, pooling, resampling and recurrent layers.
#include <algorithm>
#include <cmath>
#include <map>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void matmul_of(Site& site, size_t second) {
  if (site.in(0).rank() < 1 || site.in(second).rank() < 1) return;
  Shape a = *site.in(0).shape;
  Shape b = *site.in(second).shape;
  const auto take_last = [](Shape& shape) {
    const Dim last = shape.back();
    shape.pop_back();
    return last;
  };
  Shape matrix;
  const Dim inner = take_last(a);
  if (!a.empty()) matrix.push_back(take_last(a));
  if (b.size() > 1) matrix.push_back(take_last(b));
  site.same(inner, take_last(b));
  Shape& shape = site.out().shape.emplace(*site.broadcast(a, b));
  shape.insert(shape.end(), matrix.begin(), matrix.end());
}

void gemm(Site& site) {
  const auto extent = [&](size_t input, size_t axis, std::string_view transposed) {
    if (site.in(input).shape) site.same(std::ssize(*site.in(input).shape), 2);
    if (site.integer(transposed, 0) != 0) axis = 1 - axis;
    return site.in(input).shape ? (*site.in(input).shape)[axis] : site.unknown();
  };
  site.same(extent(0, 1, "transA"), extent(1, 0, "transB"));
  site.out().shape = {extent(0, 0, "transA"), extent(1, 1, "transB")};
}

/// Explicit equations without an ellipsis; the others are left unknown.
void einsum(Site& site) {
  std::string equation(site.text("equation", ""));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.find('.') != std::string::npos) return;
  std::map<char, Dim> extents;
  size_t input = 0;
  size_t axis = 0;
  for (const char label : equation.substr(0, arrow)) {
    if (label == ',') {
      ++input;
      axis = 0;
      continue;
    }
    const Dim dim = site.in(input).rank() > axis ? (*site.in(input).shape)[axis] : site.unknown();
    Dim& known = extents.try_emplace(label, dim).first->second;
    known = site.dims.broadcast(known, dim);
    ++axis;
  }
  Shape& shape = site.out().shape.emplace();
  for (const char label : equation.substr(arrow + 2)) {
    shape.push_back(extents.contains(label) ? extents[label] : site.unknown());
  }
}

/// The sliding window of a convolution or pooling along one spatial axis.
struct Window {
  Window(Site& site, size_t axis, size_t axes, std::optional<Dim> weight_extent) {
    const auto setting = [&](std::string_view name, size_t index, Dim otherwise) {
      const Attribute* list = site.node.find(name);
      return list && index < list->integers.size() ? list->integers[index] : otherwise;
    };
    Dims& dims = site.dims;
    const Dim kernel = setting("kernel_shape", axis, weight_extent.value_or(site.unknown()));
    reach = dims.add(dims.mul(dims.sub(kernel, 1), setting("dilations", axis, 1)), 1);
    stride = setting("strides", axis, 1);
    padding = dims.add(setting("pads", axis, 0), setting("pads", axis + axes, 0));
    extra = setting("output_padding", axis, 0);
    pads_to_same = site.text("auto_pad", "").starts_with("SAME");
  }

  Dim reach;
  Dim stride;
  Dim padding;
  Dim extra;
  bool pads_to_same;
};

Dim windowed_extent(Site& site, Dim extent, const Window& window) {
  Dims& dims = site.dims;
  const bool is_transposed = site.node.op == "ConvTranspose";
  // Runtimes disagree about these.
  if (site.integer("ceil_mode", 0) != 0 || site.node.find("output_shape") ||
      (window.pads_to_same && (is_transposed || site.node.find("dilations")) &&
       site.node.op != "Conv")) {
    return dims.extent(std::max(dims.level(extent), dims.level(window.reach)));
  }
  if (is_transposed) {
    const Dim spread = dims.add(dims.mul(dims.sub(extent, 1), window.stride), window.reach);
    return dims.sub(dims.add(spread, window.extra), window.padding);
  }
  const Dim room = window.pads_to_same ? dims.sub(dims.add(extent, window.stride), 1)
                                       : dims.sub(dims.add(extent, window.padding), window.reach);
  return dims.add(dims.div(room, window.stride), window.pads_to_same ? 0 : 1);
}

void slide_window(Site& site, const std::optional<Shape>& weights, std::optional<Dim> channels) {
  const std::optional<Shape>& input = site.in(0).shape;
  const size_t rank = input ? input->size() : weights.value_or(Shape{}).size();
  if (rank < 3 || (weights && weights->size() != rank)) return;
  Shape shape = input ? *input : site.unknown(rank);
  if (channels) shape[1] = *channels;
  for (size_t i = 2; i < rank; ++i) {
    const Window window(site, i - 2, rank - 2,
                        weights ? std::optional((*weights)[i]) : std::nullopt);
    shape[i] = windowed_extent(site, shape[i], window);
  }
  site.out().shape = shape;
}

void convolve_with(Site& site, size_t input) {
  const std::optional<Shape>& weights = site.in(input).shape;
  Dim channels = site.unknown();
  if (weights && weights->size() > 1) {
    channels = site.node.op == "ConvTranspose"
                   ? site.dims.mul((*weights)[1], site.integer("group", 1))
                   : (*weights)[0];
  }
  slide_window(site, weights, channels);
}

void pool(Site& site) {
  slide_window(site, std::nullopt, std::nullopt);
  site.set_output(1, kInt64, site.out().shape);
}

void global_pool(Site& site) {
  if (site.in(0).rank() < 2) return;
  Shape& shape = site.out().shape.emplace(*site.in(0).shape);
  std::fill(shape.begin() + 2, shape.end(), 1);
}

void resize(Site& site) {
  if (!site.in(0).shape) return;
  const Shape& input = *site.in(0).shape;
  Shape& shape = site.out().shape.emplace(site.unknown(input.size()));
  if (site.node.find("axes") || site.text("keep_aspect_ratio_policy", "stretch") != "stretch" ||
      site.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    return;
  }
  if (site.length_of(3) == input.size()) shape = *site.shape_in(3);
  const size_t scales_input = site.node.op == "Upsample" || site.opset < 11 ? 1 : 2;
  if (site.length_of(scales_input) != input.size()) return;
  const std::optional<std::vector<float>> scales =
      site.inference.reals(site.node.input(scales_input));
  for (size_t i = 0; scales && i < input.size(); ++i) {
    // Other scales round in floating point, each runtime in its own way.
    const float scale = (*scales)[i];
    if (scale >= 1 && scale <= 1024 && scale == std::floor(scale)) {
      shape[i] = site.dims.mul(input[i], static_cast<int64_t>(scale));
    }
  }
}

void grid_sample(Site& site) {
  const std::optional<Shape>& grid = site.in(1).shape;
  if (site.in(0).rank() < 3 || site.in(0).rank() != site.in(1).rank()) return;
  Shape& shape = site.out().shape.emplace(*site.in(0).shape);
  std::copy(grid->begin() + 1, grid->end() - 1, shape.begin() + 2);
}

void recurrent(Site& site) {
  const Shape input = site.in(0).rank() == 3 ? *site.in(0).shape : site.unknown(3);
  const Dim hidden = site.in(2).rank() == 3 ? site.in(2).shape->back() : site.unknown();
  const Dim directions = site.text("direction", "") == "bidirectional" ? 2 : 1;
  const bool is_batch_first = site.integer("layout", 0) != 0;
  site.out().shape = is_batch_first ? Shape{input[0], input[1], directions, hidden}
                                    : Shape{input[0], directions, input[1], hidden};
  for (const size_t state : {1, 2}) {
    site.set_output(
        state, site.in(0).type,
        is_batch_first ? Shape{input[0], directions, hidden} : Shape{directions, input[1], hidden});
  }
}

void attention(Site& site) {
  const size_t rank = site.in(0).rank().value_or(0);
  if (rank < 3 || site.in(2).rank() != rank) return;
  Dim width = site.in(2).shape->back();
  if (rank == 3) {
    width = site.dims.mul(site.dims.div(width, site.integer("kv_num_heads", 1)),
                          site.integer("q_num_heads", 1));
  }
  site.out().shape.emplace(*site.in(0).shape).back() = width;
}

/// A quantized operator: the rule of its float twin, with the weights at another input.
template <void (*rule)(Site&, size_t), bool kIsLinear>
void quantized(Site& site) {
  site.out().type = kIsLinear ? site.in(7).type : kInt32;
  rule(site, kIsLinear ? 3 : 1);
}

}  // namespace

void add_network_rules(RuleTable& table) {
  table.add({"MatMul"}, {[](Site& site) { matmul_of(site, 1); }});
  table.add({"MatMulInteger"}, {quantized<matmul_of, false>});
  table.add({"QLinearMatMul"}, {quantized<matmul_of, true>});
  table.add({"Gemm"}, {gemm});
  table.add({"Einsum"}, {einsum});
  table.add({"Conv", "ConvTranspose", "DeformConv"}, {[](Site& site) { convolve_with(site, 1); }});
  table.add({"ConvInteger"}, {quantized<convolve_with, false>});
  table.add({"QLinearConv"}, {quantized<convolve_with, true>});
  table.add({"AveragePool", "LpPool", "MaxPool"}, {pool});
  table.add({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, {global_pool});
  table.add({"Resize", "Upsample"}, {resize, {1, 2, 3}});
  table.add({"GridSample"}, {grid_sample});
  table.add({"GRU", "LSTM", "RNN"}, {recurrent});
  table.add({"Attention"}, {attention});
  table.add({"Det", "MaxRoiPool", "Multinomial", "NegativeLogLikelihoodLoss", "RoiAlign",
             "SoftmaxCrossEntropyLoss", "TfIdfVectorizer"},
            {});
  table.add({"AffineGrid", "CenterCropPad", "Col2Im", "DFT", "MaxUnpool"}, {nullptr, {1, 2}});
  table.add({"STFT"}, {nullptr, {1, 3}});
  table.add({"BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"},
            {nullptr, {0, 1}});
}

}  // namespace cleave::facts
