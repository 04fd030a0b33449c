// Operators that make tensors, or move their elements without looking at them.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "facts/rule.h"
#include "facts/split_node.h"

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
  if (count && static_cast<size_t>(*count) <= kMostTracked) facts.contents.emplace(*count, *fill);
}

void constant_of_shape(Site& site) {
  const Attribute* value = site.node.find("value");
  const Facts fill = value && !value->tensors.empty()
                         ? site.inference.of_constant(*value->tensors.front())
                         : Facts{kFloat32};
  site.set_output(0, fill.type, site.shape_in(0));
  fill_contents(site.out(), fill.scalar());
}

void random_of_shape(Site& site) {
  const std::vector<int64_t> shape = site.list("shape", 0).value_or(std::vector<int64_t>{});
  site.set_output(0, static_cast<ElementType>(site.integer("dtype", 1)),
                  Shape(shape.begin(), shape.end()));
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
  if (!start || !limit || !step || !step->constant() || *step == 0) return;
  Dims& dims = site.dims;
  const Dim stride = dims.max(*step, dims.mul(*step, -1));
  const Dim span =
      dims.max(step->offset > 0 ? dims.sub(*limit, *start) : dims.sub(*start, *limit), 0);
  site.out().shape = Shape{dims.div(dims.add(span, dims.sub(stride, 1)), stride)};
  fill_contents(site.out(), start);
  for (size_t i = 1; site.out().contents && i < site.out().contents->size(); ++i) {
    (*site.out().contents)[i] = dims.add((*site.out().contents)[i - 1], *step);
  }
}

/// A symbolic target that is an extent is taken at its word. If it is 0 at run time the input's
/// extent is copied instead, but the two can then only differ between empty tensors.
void reshape(Site& site) {
  const std::optional<Shape>& input = site.in(0).shape;
  std::optional<Shape>& shape = site.out().shape = site.shape_in(1);
  site.out().contents = site.in(0).contents;
  if (!shape) return;
  const bool allows_zero = site.integer("allowzero", 0) != 0;
  std::optional<size_t> inferred;
  Shape others;
  for (size_t i = 0; i < shape->size(); ++i) {
    Dim& dim = (*shape)[i];
    if (dim == -1 && !inferred) {
      inferred = i;
      continue;
    }
    if (dim == 0 && !allows_zero) {
      dim = input && i < input->size() ? (*input)[i] : site.unknown();
    } else if (!site.dims.is_nonnegative(dim) && (!input || std::ranges::count(*input, dim) == 0)) {
      dim = site.unknown();
    }
    others.push_back(dim);
  }
  if (inferred) {
    (*shape)[*inferred] = input ? site.dims.exact_quotient(*input, others) : site.unknown();
  }
  if (input) site.same(site.dims.product(*input), site.dims.product(*shape));
}

void flatten(Site& site) {
  site.out().shape = site.unknown(2);
  if (!site.in(0).shape) return;
  const std::span<const Dim> input = *site.in(0).shape;
  const int64_t axis = site.integer("axis", 1);
  const size_t cut = axis == std::ssize(input) ? input.size() : site.axis(axis, input.size());
  site.out().shape = {site.dims.product(input.first(cut)), site.dims.product(input.subspan(cut))};
}

void squeeze(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  if (!axes || !site.in(0).shape) return;
  const Shape& input = *site.in(0).shape;
  // Runtimes disagree on whether an empty list of axes means all or none.
  if (axes->empty() && site.has(1)) return;
  std::vector<bool> is_dropped(input.size());
  for (const int64_t axis : *axes) is_dropped[site.axis(axis, input.size())] = true;
  Shape shape;
  for (size_t i = 0; i < input.size(); ++i) {
    if (axes->empty() && !input[i].constant()) return;
    if (is_dropped[i]) site.same(input[i], 1);
    if (!is_dropped[i] && !(axes->empty() && input[i] == 1)) shape.push_back(input[i]);
  }
  site.out().shape = shape;
  site.out().contents = site.in(0).contents;
}

void unsqueeze(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  if (!axes || !site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  std::vector<size_t> added;
  for (const int64_t axis : *axes) added.push_back(site.axis(axis, shape.size() + axes->size()));
  std::ranges::sort(added);
  if (std::ranges::adjacent_find(added) != added.end()) return;
  for (const size_t axis : added) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  site.out().shape = shape;
  site.out().contents = site.in(0).contents;
}

void transpose(Site& site) {
  const Attribute* order = site.node.find("perm");
  if (!site.in(0).shape) {
    if (order) site.out().shape = site.unknown(order->integers.size());
    return;
  }
  const Shape& input = *site.in(0).shape;
  Shape& shape = site.out().shape.emplace(input.rbegin(), input.rend());
  if (!order) return;
  site.same(std::ssize(order->integers), std::ssize(input));
  for (size_t i = 0; i < input.size(); ++i) {
    shape[i] = input[site.axis(order->integers[i], input.size())];
  }
}

void concat_strictly(Site& site) {
  Facts& out = site.out();
  out.contents.emplace();
  size_t axis = 0;
  Dim total = 0;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) {
    const Facts& part = site.in(i);
    if (out.type == kUndefined) out.type = part.type;
    if (!part.contents || (out.contents && out.contents->size() > kMostTracked))
      out.contents.reset();
    if (out.contents)
      out.contents->insert(out.contents->end(), part.contents->begin(), part.contents->end());
    if (!part.shape) {
      total = site.dims.add(total, site.dims.extent(part.shape_level));
      continue;
    }
    if (!out.shape) out.shape = part.shape;
    if (out.rank() != part.rank()) {
      throw Contradiction{
          fmt::format("Concat: the ranks {} and {} differ", *out.rank(), *part.rank())};
    }
    axis = site.axis(site.integer("axis", 0), out.shape->size());
    for (size_t k = 0; k < out.shape->size(); ++k) {
      if (k != axis) (*out.shape)[k] = site.same((*out.shape)[k], (*part.shape)[k]);
    }
    total = site.dims.add(total, (*part.shape)[axis]);
  }
  if (out.shape) (*out.shape)[axis] = total;
}

/// onnxruntime ignores an empty input whatever its shape, and PyTorch exports rely on that.
void concat(Site& site) {
  try {
    concat_strictly(site);
  } catch (const Contradiction&) {
    const auto is_empty = [&](const Value* input) {
      return std::ranges::count(site.inference[input].shape.value_or(Shape{}), 0) > 0;
    };
    if (std::ranges::none_of(site.node.inputs, is_empty)) throw;
    site.load_check = LoadCheck::kRejects;
    site.out().shape.reset();
  }
}

/// The extent of each piece, by the split rules where they have what they need.
std::vector<Dim> piece_extents(Site& site, Dim extent) {
  const SplitNode node(site.node, site.opset, site.inference);
  const Split op = node.as_split();
  if (node.is_resolvable() && (extent.constant() || op.split)) {
    if (!extent.constant() && op.split->values->size() == site.outputs.size()) {
      return {op.split->values->begin(), op.split->values->end()};
    }
    if (const Result<Pieces> pieces = resolve_pieces(op, extent.offset)) {
      const std::vector<int64_t> sizes = pieces->sizes();
      return {sizes.begin(), sizes.end()};
    }
  }
  const std::optional<std::vector<Dim>>& sizes = site.in(1).contents;
  return sizes && sizes->size() == site.outputs.size() ? *sizes : site.unknown(site.outputs.size());
}

void split(Site& site) {
  const Facts& input = site.in(0);
  if (!input.shape) return;
  const size_t axis = site.axis(site.integer("axis", 0), input.shape->size());
  const std::vector<Dim> extents = piece_extents(site, (*input.shape)[axis]);
  std::span<const Dim> rest;
  if (input.contents) rest = *input.contents;
  for (size_t i = 0; i < extents.size(); ++i) {
    Facts& piece = site.outputs[i];
    piece.shape = input.shape;
    (*piece.shape)[axis] = extents[i];
    const auto size = static_cast<size_t>(extents[i].constant().value_or(-1));
    if (size <= rest.size()) piece.contents.emplace(rest.begin(), rest.begin() + extents[i].offset);
    rest = rest.subspan(std::min(size, rest.size()));
  }
}

void expand(Site& site) {
  site.out().shape = site.broadcast(site.in(0).shape, site.shape_in(1));
  fill_contents(site.out(), site.in(0).scalar());
}

void tile(Site& site) {
  const std::optional<Shape> repeats = site.shape_in(1);
  if (!repeats || site.in(0).rank() != repeats->size()) return;
  Shape& shape = site.out().shape.emplace(*site.in(0).shape);
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = site.dims.mul(shape[i], (*repeats)[i]);
  fill_contents(site.out(), site.in(0).scalar());
}

void pad(Site& site) {
  if (!site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  site.out().shape = site.unknown(shape.size());
  std::optional<std::vector<Dim>> pads = site.in(1).contents;
  if (const Attribute* stored = site.node.find("pads")) {
    pads.emplace(stored->integers.begin(), stored->integers.end());
  }
  std::optional<std::vector<int64_t>> axes = site.list("axes", 3);
  if (!axes || !pads) return;
  if (axes->empty()) {
    axes->resize(shape.size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (pads->size() != 2 * axes->size()) return;
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = shape[site.axis((*axes)[i], shape.size())];
    dim = site.dims.add(dim, site.dims.add((*pads)[i], (*pads)[i + axes->size()]));
  }
  site.out().shape = shape;
}

void move_blocks(Site& site) {
  if (site.in(0).rank() != 4) return;
  Dims& dims = site.dims;
  const Shape& input = *site.in(0).shape;
  const Dim block = site.integer("blocksize", 1);
  const Dim area = dims.mul(block, block);
  site.out().shape = site.node.op == "DepthToSpace"
                         ? Shape{input[0], dims.div(input[1], area), dims.mul(input[2], block),
                                 dims.mul(input[3], block)}
                         : Shape{input[0], dims.mul(input[1], area), dims.div(input[2], block),
                                 dims.div(input[3], block)};
}

}  // namespace

void add_layout_rules(RuleTable& table) {
  table.add({"Constant"}, {constant});
  table.add({"ConstantOfShape"}, {constant_of_shape, {0}});
  table.add({"RandomNormal", "RandomUniform"}, {random_of_shape});
  table.add({"Shape"}, {shape});
  table.add({"Size"}, {size});
  table.add({"Range"}, {range, {0, 1, 2}});
  table.add({"Reshape"}, {reshape, {1}});
  table.add({"Flatten"}, {flatten});
  table.add({"Squeeze"}, {squeeze, {1}});
  table.add({"Unsqueeze"}, {unsqueeze, {1}});
  table.add({"Transpose"}, {transpose});
  table.add({"Concat"}, {concat});
  table.add({"Split"}, {split, {1}});
  table.add({"Expand"}, {expand, {1}});
  table.add({"Tile"}, {tile, {1}});
  table.add({"Pad"}, {pad, {1, 3}});
  table.add({"DepthToSpace", "SpaceToDepth"}, {move_blocks});
}

}  // namespace cleave::facts
