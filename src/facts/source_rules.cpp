// Operators that make tensors from attributes, shapes and repetition.
#include <algorithm>
#include <limits>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void constant(Site& site) {
  if (site.node.attributes.empty()) return;
  const Attribute& value = *site.node.attributes.front();
  Facts& out = site.out();
  if (!value.tensors.empty()) {
    out = site.inference.of_constant(*value.tensors.front());
  } else if (value.name == "value_int") {
    out = {kInt64, Shape{}, {{value.integer}}};
  } else if (value.name == "value_ints") {
    out = {kInt64, Shape{std::ssize(value.integers)},
           std::vector<Dim>(value.integers.begin(), value.integers.end())};
  } else if (value.name.starts_with("value_")) {
    out.type = value.name.starts_with("value_float") ? kFloat32 : kString;
    out.shape = value.name.ends_with('s') ? Shape{value.list_size} : Shape{};
  }
}

void fill_contents(Facts& facts, std::optional<Dim> fill) {
  if (!fill || facts.rank() != 1) return;
  const std::optional<int64_t> count = facts.shape->front().constant();
  if (count && static_cast<uint64_t>(*count) <= kMostTracked) facts.contents.emplace(*count, *fill);
}

void constant_of_shape(Site& site) {
  const Attribute* value = site.node.find("value");
  const Facts fill = value && !value->tensors.empty()
                         ? site.inference.of_constant(*value->tensors.front())
                         : Facts{kFloat32};
  site.set_output(0, fill.type, site.shape_in(0));
  site.require_rank(0, 1);
  fill_contents(site.out(), fill.scalar());
}

void random_of_shape(Site& site) {
  const std::vector<int64_t> shape = site.list("shape", 0).value_or(std::vector<int64_t>{});
  site.set_output(0, site.type("dtype", kFloat32), Shape(shape.begin(), shape.end()));
}

void shape(Site& site) {
  Facts& out = site.out();
  out.type = kInt64;
  out.content_level = site.shape_level;
  if (!site.in(0).shape) {
    out.shape = site.unknown(1);
    return;
  }
  const Shape& input = *site.in(0).shape;
  const int64_t rank = std::ssize(input);
  const auto clamp = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const int64_t start = clamp(site.integer("start", 0));
  const int64_t end = std::max(start, clamp(site.integer("end", rank)));
  out.shape = Shape{end - start};
  out.contents.emplace(input.begin() + start, input.begin() + end);
}

void size(Site& site) {
  site.set_output(0, kInt64, Shape{});
  site.out().contents = {
      {site.in(0).shape ? site.dims.product(*site.in(0).shape) : site.unknown()}};
}

void range(Site& site) {
  const std::optional<Dim> start = site.in(0).scalar();
  const std::optional<Dim> limit = site.in(1).scalar();
  const std::optional<Dim> step = site.in(2).scalar();
  site.out().shape = site.unknown(1);
  // onnxruntime's kernel also takes lists of one element, but it has none for the 16-bit floats.
  const bool has_kernel = site.in(0).type != kFloat16 && site.in(0).type != kBfloat16;
  if (!has_kernel || (site.in(0).constant && site.in(1).constant && site.in(2).constant)) {
    for (const size_t input : {0, 1, 2}) site.require_rank(input, 0);
  }
  if (!start || !limit || !step || !step->constant() || *step == 0) return;
  Dims& dims = site.dims;
  const Dim stride = dims.max(*step, dims.mul(*step, -1));
  const Dim span =
      dims.max(step->offset > 0 ? dims.sub(*limit, *start) : dims.sub(*start, *limit), 0);
  site.out().shape = Shape{dims.ceil_div(span, stride)};
  fill_contents(site.out(), start);
  for (size_t i = 1; site.out().contents && i < site.out().contents->size(); ++i) {
    (*site.out().contents)[i] = dims.add((*site.out().contents)[i - 1], *step);
  }
}

void expand(Site& site) {
  site.require_rank(1, 1);
  site.out().shape = site.broadcast(site.in(0).shape, site.shape_in(1));
  fill_contents(site.out(), site.in(0).scalar());
}

void tile(Site& site) {
  const std::optional<Shape> repeats = site.shape_in(1);
  site.require_rank(1, 1);
  if (!site.in(0).shape) return;
  site.out().shape = site.unknown(site.in(0).shape->size());
  if (!repeats) return;
  site.require_rank(0, repeats->size());
  Shape& shape = site.out().shape.emplace(*site.in(0).shape);
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = site.dims.mul(shape[i], (*repeats)[i]);
  fill_contents(site.out(), site.in(0).scalar());
}

void multinomial(Site& site) {
  site.out().type = site.type("dtype", kInt32);
  site.out().shape = {site.shape_of_rank(0, 2)[0], site.integer("sample_size", 1)};
}

void dequantize_packed(Site& site) {
  site.out().type = site.type("output_dtype", kFloat32);
  site.require_rank(0, 1);
  if (site.node.find("shape")) site.out().shape = site.dims_in("shape", 0);
}

}  // namespace

void add_source_rules(RuleTable& table) {
  // Whatever it comes to hold, a constant is its attribute.
  table.add({"Constant"}, {1, std::numeric_limits<int64_t>::max()}, {constant});
  table.add({"ConstantOfShape"}, since(9), {constant_of_shape, {0}});
  table.add({"RandomNormal", "RandomUniform"}, since(1), {random_of_shape});
  table.add({"Multinomial"}, since(7), {multinomial});
  table.add({"Shape"}, since(1), {shape});
  table.add({"Size"}, since(1), {size});
  table.add({"Range"}, since(11), {range, {0, 1, 2}});
  table.add({"Expand"}, since(8), {expand, {1}});
  table.add({"Tile"}, since(6), {tile, {1}});
  table.add({"DequantizePacked"}, since(29), {dequantize_packed});
}

}  // namespace cleave::facts
