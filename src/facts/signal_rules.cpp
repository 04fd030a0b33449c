// Operators on signals, text and encoded images.
#include <algorithm>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

/// The bins that are left when the mirrored half of a spectrum is dropped.
Dim one_side(Dims& dims, Dim length) { return dims.add(dims.div(length, 2), 1); }

void fourier(Site& site) {
  site.require_rank(0, 2, kHighestRank);
  site.require_rank(1, 0);
  site.require_rank(2, 0);
  if (!site.in(0).shape) return;
  Dims& dims = site.dims;
  Shape shape = *site.in(0).shape;
  const bool is_one_sided = site.integer("onesided", 0) != 0;
  const bool gives_reals = is_one_sided && site.integer("inverse", 0) != 0;
  const std::optional<int64_t> axis = site.has(2) ? site.inference.integer(site.node.input(2))
                                                  : site.integer("axis", site.opset < 20 ? 1 : -2);
  if (is_one_sided) Site::require_same(shape.back(), gives_reals ? 2 : 1);
  if (axis) {
    site.require_axis(*axis);
    Dim& length = shape[site.axis(*axis, shape.size())];
    Site::require(&length != &shape.back());
    if (gives_reals) length = dims.mul(dims.sub(length, 1), 2);
    if (site.has(1)) length = site.extent_in(1);
    if (is_one_sided && !gives_reals) length = one_side(dims, length);
  } else if (is_one_sided || site.has(1)) {
    shape = site.unknown(shape.size());
  }
  shape.back() = gives_reals ? 1 : 2;
  site.out().shape = shape;
}

void short_time_fourier(Site& site) {
  Dims& dims = site.dims;
  const Shape signal = site.shape_of_rank(0, 3);
  site.require_rank(1, 0);
  site.require_rank(3, 0);
  const Dim window = site.shape_of_rank(2, 1)[0];
  const Dim length = site.has(3) ? site.extent_in(3) : window;
  Site::require_same(length, window);
  const Dim room = dims.sub(signal[1], length);
  Site::require_nonnegative(room);
  const bool is_one_sided = site.integer("onesided", 1) != 0;
  Site::require(!signal[2].constant() || signal[2] == 1 || (signal[2] == 2 && !is_one_sided));
  const Dim frames = dims.add(dims.div(room, site.extent_in(1)), 1);
  // The default is one side, but not to every version of load-time inference.
  if (!site.node.find("onesided")) site.misjudged_from(length);
  site.out().shape = {signal[0], frames, is_one_sided ? one_side(dims, length) : length, 2};
}

void window_function(Site& site) {
  site.set_output(0, site.type("output_datatype", kFloat32), Shape{site.extent_in(0)});
  site.require_rank(0, 0);
}

void mel_weights(Site& site) {
  site.set_output(0, site.type("output_datatype", kFloat32),
                  Shape{one_side(site.dims, site.extent_in(1)), site.extent_in(0)});
  site.require_rank(0, 0);
  site.require_rank(1, 0);
}

void count_grams(Site& site) {
  site.set_output(0, kFloat32, site.in(0).shape);
  site.require_rank(0, 1, 2);
  if (!site.out().shape) return;
  const Attribute* indices = site.node.find("ngram_indexes");
  const bool is_listed = indices && !indices->integers.empty();
  site.out().shape->back() =
      is_listed ? site.dims.add(std::ranges::max(indices->integers), 1) : site.unknown();
}

void normalize_strings(Site& site) {
  site.require_rank(0, 1, 2);
  same_shape(site);
  if (site.in(0).rank() == 2) Site::require_same(site.in(0).shape->front(), 1);
  if (site.out().shape) site.out().shape->back() = site.unknown();
}

void split_strings(Site& site) {
  same_shape(site);
  if (site.out().shape) site.out().shape->push_back(site.unknown());
  site.set_output(1, kInt64, site.in(0).shape);
}

void decode_image(Site& site) {
  site.require_rank(0, 1);
  const Dim channels = site.text("pixel_format", "RGB") == "Grayscale" ? 1 : 3;
  site.set_output(0, kUint8, Shape{site.unknown(), site.unknown(), channels});
}

}  // namespace

void add_signal_rules(RuleTable& table) {
  table.add({"DFT"}, since(17), {fourier, {1, 2}});
  table.add({"STFT"}, since(17), {short_time_fourier, {1, 3}});
  table.add({"BlackmanWindow", "HammingWindow", "HannWindow"}, since(17), {window_function, {0}});
  table.add({"MelWeightMatrix"}, since(17), {mel_weights, {0, 1}});
  table.add({"TfIdfVectorizer"}, since(9), {count_grams});
  table.add({"StringNormalizer"}, since(10), {normalize_strings, {0}});
  table.add({"StringSplit"}, since(20), {split_strings, {0}});
  table.add({"ImageDecoder"}, since(20), {decode_image, {0}});
}

}  // namespace cleave::facts
