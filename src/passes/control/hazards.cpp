#include "passes/control/hazards.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "emit/ops.h"
#include "facts/bounds.h"

namespace cleave::control {
namespace {

using enum ElementType;

/// Whether `part` can be broadcast to `whole`.
bool stretches_to(const Shape& part, const Shape& whole) {
  return part.size() <= whole.size() &&
         std::equal(part.rbegin(), part.rend(), whole.rbegin(),
                    [](Dim from, Dim to) { return from == 1 || from == to; });
}

Hazard unless(bool shapes_fit) { return shapes_fit ? Hazard::kNone : Hazard::kShapes; }

/// A node whose inputs and outputs all have a known rank.
struct View {
  Inference& facts;
  const Node& node;

  /// An input that is left out counts as a scalar.
  Shape in(size_t input) const { return facts[node.input(input)].shape.value_or(Shape{}); }
  Shape out() const { return facts[node.outputs[0]].shape.value_or(Shape{}); }
  /// Counts from the back if the axis is negative. Zero if there is no such axis.
  Dim extent(size_t input, int64_t axis) const {
    const Shape shape = in(input);
    if (axis < 0) axis += std::ssize(shape);
    return axis >= 0 && axis < std::ssize(shape) ? shape[static_cast<size_t>(axis)] : 0;
  }
  int64_t integer(std::string_view attribute, int64_t otherwise = 0) const {
    return node.integer(attribute).value_or(otherwise);
  }
  int64_t listed(std::string_view attribute, size_t index, int64_t otherwise) const {
    const Attribute* list = node.find(attribute);
    return list && index < list->integers.size() ? list->integers[index] : otherwise;
  }
  std::string_view text(std::string_view attribute) const {
    const Attribute* found = node.find(attribute);
    return found ? std::string_view(found->text) : std::string_view();
  }
  /// These two hold for an input that is left out.
  bool has_shape(size_t input, const Shape& shape) const {
    return !node.input(input) || in(input) == shape;
  }
  bool is_single(size_t input) const { return in(input).empty() || in(input) == Shape{1}; }
  bool is_known(size_t input) const {
    const Value* value = node.input(input);
    return !value || facts.is_known(value);
  }
  bool are_known_from(size_t input) const {
    while (input < node.inputs.size() && is_known(input)) ++input;
    return input >= node.inputs.size();
  }
};

Hazard never(const View&) { return Hazard::kNone; }

Hazard cast(const View& v) {
  return may_be_strings(v.facts[v.node.input(0)].type) ? Hazard::kOther : Hazard::kNone;
}

/// The other inputs are settings, such as axes.
Hazard with_settings(const View& v) { return unless(v.are_known_from(1)); }

Hazard clips(const View& v) { return unless(v.is_single(1) && v.is_single(2)); }

Hazard drops_out(const View& v) {
  if (!v.node.input(1)) return Hazard::kNone;
  const std::vector<float> ratio = v.facts.reals(v.node.input(1)).value_or(std::vector<float>{});
  return unless(ratio.size() == 1 && ratio[0] >= 0 && ratio[0] < 1);
}

/// onnxruntime has no least or greatest of no bools.
Hazard finds_extreme(const View& v) {
  const auto is_positive = [&](Dim dim) { return v.facts.dims().is_positive(dim); };
  const bool has_result =
      v.facts[v.node.input(0)].type != kBool || std::ranges::all_of(v.in(0), is_positive);
  return unless(has_result && v.are_known_from(1));
}

/// A rule that finds no length has met a bad step or extent.
Hazard generates(const View& v) { return unless(v.are_known_from(0) && is_static(v.out())); }

Hazard slice(const View& v) {
  return unless(v.are_known_from(3) && v.in(1) == v.in(2) && is_static(v.in(1)));
}

Hazard broadcasts(const View& v) {
  bool fits = true;
  for (size_t i = 0; i < v.node.inputs.size(); ++i) fits &= stretches_to(v.in(i), v.out());
  return unless(fits);
}

Hazard divides(const View& v) {
  if (broadcasts(v) != Hazard::kNone) return Hazard::kShapes;
  const ElementType type = v.facts[v.node.input(0)].type;
  if (type == kFloat16 || type == kFloat32 || type == kFloat64) {
    return v.node.op == "Mod" && v.integer("fmod") == 0 ? Hazard::kOther : Hazard::kNone;
  }
  const std::optional<std::vector<int64_t>> divisors = v.facts.integers(v.node.input(1));
  const auto is_safe = [](int64_t divisor) { return divisor != 0 && divisor != -1; };
  if (divisors && !divisors->empty() && std::ranges::all_of(*divisors, is_safe)) {
    return Hazard::kNone;
  }
  return type == kInt32 || type == kInt64 ? Hazard::kDivisor : Hazard::kOther;
}

/// Whether the node only regroups fixed extents, and hands the others on.
Hazard regroups(const View& v) {
  const auto parts_of = [&](Shape shape) {
    Dim product = 1;
    for (const Dim dim : shape)
      product = dim.constant() ? v.facts.dims().mul(product, dim) : product;
    std::erase_if(shape, [](Dim dim) { return dim.constant().has_value(); });
    shape.push_back(product);
    return shape;
  };
  // Beside an extent that turns out to be 0, a -1 has no meaning.
  const std::vector<int64_t> target =
      v.facts.integers(v.node.input(1)).value_or(std::vector<int64_t>{});
  const bool is_ambiguous = v.node.op == "Reshape" && !is_static(v.in(0)) &&
                            std::ranges::count(target, 0) > 0 && std::ranges::count(target, -1) > 0;
  return unless(v.are_known_from(1) && !is_ambiguous && parts_of(v.in(0)) == parts_of(v.out()));
}

Hazard concatenates(const View& v) {
  const Shape whole = v.out();
  const int64_t axis = v.integer("axis") + (v.integer("axis") < 0 ? std::ssize(whole) : 0);
  for (size_t i = 0; i < v.node.inputs.size(); ++i) {
    Shape part = v.in(i);
    if (part.size() != whole.size() || axis >= std::ssize(whole)) return Hazard::kShapes;
    part[static_cast<size_t>(axis)] = whole[static_cast<size_t>(axis)];
    if (part != whole) return Hazard::kShapes;
  }
  return Hazard::kNone;
}

Hazard mat_mul(const View& v) {
  Shape left = v.in(0);
  Shape right = v.in(1);
  const bool meets = v.extent(0, -1) == v.extent(1, right.size() > 1 ? -2 : -1);
  for (Shape* shape : {&left, &right}) shape->resize(std::max<size_t>(shape->size(), 2) - 2);
  return unless(meets && (stretches_to(left, right) || stretches_to(right, left)));
}

Hazard gemm(const View& v) {
  return unless(v.extent(0, v.integer("transA") ? 0 : 1) ==
                    v.extent(1, v.integer("transB") ? 1 : 0) &&
                stretches_to(v.in(2), v.out()));
}

/// For operators that fail for their shapes alone, which the shape rule checks if they are fixed.
Hazard if_fixed(const View& v) {
  const auto is_filled = [](const Shape& shape) {
    return is_static(shape) && std::ranges::count(shape, Dim(0)) == 0;
  };
  bool fits = is_filled(v.in(0)) && is_filled(v.out());
  for (size_t i = 1; i < v.node.inputs.size(); ++i) fits &= is_static(v.in(i));
  return unless(fits);
}

Hazard if_fixed_and(const View& v, bool holds) { return holds ? if_fixed(v) : Hazard::kShapes; }

Hazard if_fixed_with_settings(const View& v) { return if_fixed_and(v, v.are_known_from(1)); }

Hazard expands(const View& v) {
  return unless(v.are_known_from(1) && stretches_to(v.in(0), v.out()));
}

Hazard splits(const View& v) {
  return unless(v.are_known_from(1) && v.extent(0, v.integer("axis")).constant());
}

Hazard accumulates(const View& v) {
  const std::optional<int64_t> axis = v.facts.integer(v.node.input(1));
  return if_fixed_and(v, axis && v.extent(0, *axis) != 0);
}

/// Whether each extent of the kernel is that of the weights, and fits into the padded input.
bool has_room(const View& v) {
  const Shape input = v.in(0);
  const Shape weights = v.in(1);
  const bool always_fits = v.node.op != "Conv" || v.text("auto_pad").starts_with("SAME");
  const size_t axes = input.size() - 2;
  for (size_t i = 0; i < axes; ++i) {
    const int64_t kernel = weights[i + 2].offset;
    Dims& dims = v.facts.dims();
    const Dim padded = v.text("auto_pad") == "VALID"
                           ? input[i + 2]
                           : dims.add(dims.add(input[i + 2], v.listed("pads", i, 0)),
                                      v.listed("pads", i + axes, 0));
    const Dim reach = dims.add(dims.mul(kernel - 1, v.listed("dilations", i, 1)), 1);
    if (v.listed("kernel_shape", i, kernel) != kernel) return false;
    if (!always_fits && !is_at_most(dims, reach, padded)) return false;
  }
  return true;
}

Hazard convolves(const View& v) {
  if (if_fixed(v) != Hazard::kNone) return Hazard::kShapes;
  const int64_t groups = v.integer("group", 1);
  const Dim channels =
      v.node.op == "Conv" ? v.facts.dims().mul(v.extent(1, 1), groups) : v.extent(1, 0);
  return unless(v.extent(0, 1) == channels && v.in(0).size() == v.in(1).size() &&
                v.in(0).size() > 2 && groups > 0 && v.extent(1, 0).offset % groups == 0 &&
                v.has_shape(2, {v.out()[1]}) && has_room(v));
}

Hazard normalizes(const View& v) {
  const bool is_instance = v.node.op == "InstanceNormalization";
  const bool is_by_channel = is_instance || v.node.op == "BatchNormalization";
  bool fits = !is_instance || v.in(0).size() > 2;
  for (size_t i = 1; i < v.node.inputs.size(); ++i) {
    fits &= is_by_channel ? v.has_shape(i, {v.extent(0, 1)}) : stretches_to(v.in(i), v.in(0));
  }
  return if_fixed_and(v, fits);
}

Hazard recurs(const View& v) {
  if (v.node.input(4)) return Hazard::kOther;  // The lengths of the sequences.
  Dims& dims = v.facts.dims();
  const int64_t layout = v.integer("layout");
  const Dim ways = v.text("direction") == "bidirectional" ? 2 : 1;
  const Dim hidden = v.integer("hidden_size", v.extent(2, 2).offset);
  const Dim gates = dims.mul(hidden, v.node.op == "LSTM" ? 4 : v.node.op == "GRU" ? 3 : 1);
  const Dim batch = v.extent(0, 1 - layout);
  const Shape state = layout == 0 ? Shape{ways, batch, hidden} : Shape{batch, ways, hidden};
  return unless(is_static(v.in(0)) && v.in(0).size() == 3 &&
                v.has_shape(1, {ways, gates, v.extent(0, 2)}) &&
                v.has_shape(2, {ways, gates, hidden}) &&
                v.has_shape(3, {ways, dims.mul(gates, 2)}) && v.has_shape(5, state) &&
                v.has_shape(6, state) && v.has_shape(7, {ways, dims.mul(hidden, 3)}));
}

/// Only a constant can fill an axis that negative pads have cut down.
Hazard pads(const View& v) {
  bool fits = v.is_known(1) && v.is_known(3) && v.is_single(2);
  if (const std::string_view mode = v.text("mode"); !mode.empty() && mode != "constant") {
    const Attribute* listed = v.node.find("pads");
    const std::optional<std::vector<int64_t>> widths =
        listed ? listed->integers : v.facts.integers(v.node.input(1));
    const Shape shape = v.in(0);
    const bool reflects = mode == "reflect";
    fits &= widths && (!reflects || (!v.node.input(3) && widths->size() == 2 * shape.size()));
    for (size_t i = 0; fits && i < widths->size(); ++i) {
      fits = (*widths)[i] >= 0 && (!reflects || (*widths)[i] < shape[i % shape.size()].offset);
    }
  }
  return if_fixed_and(v, fits);
}

Hazard quantizes(const View& v) {
  if (v.is_single(1)) return unless(v.is_single(2));
  const Shape along_axis{v.extent(0, v.integer("axis", 1))};
  return unless(v.has_shape(1, along_axis) && v.has_shape(2, along_axis));
}

Hazard suppresses(const View& v) {
  const std::vector<float> overlap = v.facts.reals(v.node.input(3)).value_or(std::vector{-1.0F});
  const bool is_share = overlap.size() == 1 && overlap[0] >= 0 && overlap[0] <= 1;
  if (v.node.input(3) && !is_share) return Hazard::kOther;
  return unless(v.in(0) == Shape{v.extent(1, 0), v.extent(1, 2), 4} && v.in(1).size() == 3);
}

/// The extents that the node's indices count along: one, or one for each of their last axis.
Shape indexed_extents(const View& v) {
  if (!v.node.op.ends_with("ND")) return {v.extent(0, v.integer("axis"))};
  Shape extents;
  const int64_t depth =
      std::min<int64_t>(v.extent(1, -1).constant().value_or(0), std::ssize(v.in(0)));
  for (int64_t i = 0; i < depth; ++i) extents.push_back(v.extent(0, v.integer("batch_dims") + i));
  return extents;
}

Hazard indexes(const View& v) {
  Dims& dims = v.facts.dims();
  const Shape extents = indexed_extents(v);
  if (const std::optional<std::vector<Dim>>& indices = v.facts[v.node.input(1)].contents) {
    const auto is_inside = [&](Dim index) {
      return extents.size() == 1 && is_at_most(dims, dims.add(index, 1), extents[0]) &&
             is_at_most(dims, dims.mul(index, -1), extents[0]);
    };
    if (std::ranges::all_of(*indices, is_inside)) return Hazard::kNone;
  }
  const auto has_a_first = [](Dim extent) { return extent.constant() > 0; };
  return !extents.empty() && std::ranges::all_of(extents, has_a_first) ? Hazard::kIndex
                                                                       : Hazard::kShapes;
}

Hazard indexes_elements(const View& v) {
  const Shape data = v.in(0);
  const Shape indices = v.in(1);
  bool fits = data.size() == indices.size() && (!v.node.input(2) || v.in(2) == indices);
  const int64_t axis = v.integer("axis") + (v.integer("axis") < 0 ? std::ssize(data) : 0);
  for (size_t i = 0; fits && i < data.size(); ++i) {
    fits = static_cast<int64_t>(i) == axis || is_at_most(v.facts.dims(), indices[i], data[i]);
  }
  return fits ? indexes(v) : Hazard::kShapes;
}

Hazard indexes_blocks(const View& v) {
  const Shape data = v.in(0);
  Shape blocks = v.in(1);
  const std::optional<int64_t> depth = v.extent(1, -1).constant();
  if (!(depth > 0) || depth > std::ssize(data) || v.integer("batch_dims") != 0) {
    return Hazard::kShapes;
  }
  blocks.insert(blocks.erase(blocks.end() - 1), data.begin() + *depth, data.end());
  return !v.node.input(2) || v.in(2) == blocks ? indexes(v) : Hazard::kShapes;
}

using Check = Hazard (*)(const View&);

const std::unordered_map<std::string_view, Check>& checks() {
  static const auto table = [] {
    std::unordered_map<std::string_view, Check> all;
    const auto add = [&](Check check, std::initializer_list<std::string_view> ops) {
      for (const std::string_view op : ops) all.emplace(op, check);
    };
    // clang-format off
    add(never, {"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "BitwiseNot", "Ceil",
                "Celu", "Constant", "Cos", "Cosh", "Elu", "Erf", "Exp", "Flatten", "Floor",
                "Gelu", "HardSigmoid", "HardSwish", "Identity", "IsInf", "IsNaN", "LeakyRelu",
                "Log", "LogSoftmax", "Mish", "Neg", "NonZero", "Not", "Reciprocal", "Relu", "Round",
                "Selu", "Shape", "Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Size", "Softmax",
                "Softplus", "Softsign", "Sqrt", "Swish", "Tan", "Tanh", "ThresholdedRelu",
                "Transpose"});
    add(broadcasts, {"Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal",
                     "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Mean", "Min",
                     "Mul", "Or", "PRelu", "Pow", "Sub", "Sum", "Where", "Xor"});
    add(with_settings, {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean",
                        "ReduceProd", "ReduceSum", "ReduceSumSquare", "Unsqueeze"});
    add(if_fixed, {"ArgMax", "ArgMin", "AveragePool", "DepthToSpace", "Einsum", "GlobalAveragePool",
                   "GlobalMaxPool", "Hardmax", "LpNormalization", "MaxPool", "SpaceToDepth"});
    // clang-format on
    add(if_fixed_with_settings, {"OneHot", "Resize", "Tile", "TopK"});
    add([](const View& v) { return if_fixed_and(v, v.in(0).size() == 4); }, {"LRN"});
    add([](const View& v) { return if_fixed_and(v, v.is_single(1)); }, {"Trilu"});
    add(generates, {"ConstantOfShape", "Range"});
    add(accumulates, {"CumSum"});
    add(finds_extreme, {"ReduceMax", "ReduceMin"});
    add(clips, {"Clip"});
    add(drops_out, {"Dropout"});
    add(cast, {"Cast", "CastLike"});
    add(slice, {"Slice"});
    add(divides, {"Div", "Mod"});
    add(regroups, {"Reshape", "Squeeze"});
    add(concatenates, {"Concat"});
    add(mat_mul, {"MatMul"});
    add(gemm, {"Gemm"});
    add(expands, {"Expand"});
    add(splits, {"Split"});
    add(convolves, {"Conv", "ConvTranspose"});
    add(normalizes,
        {"BatchNormalization", "InstanceNormalization", "LayerNormalization", "RMSNormalization"});
    add(recurs, {"GRU", "LSTM", "RNN"});
    add(pads, {"Pad"});
    add(quantizes, {"DequantizeLinear", "QuantizeLinear"});
    add(suppresses, {"NonMaxSuppression"});
    add(indexes, {"Gather"});
    add(indexes_elements, {"GatherElements", "ScatterElements"});
    add(indexes_blocks, {"GatherND", "ScatterND"});
    return all;
  }();
  return table;
}

}  // namespace

Hazard hazard_of(Inference& facts, const Node& node) {
  const auto check = checks().find(node.op);
  if (!node.is_standard() || check == checks().end() || node.outputs.empty() || is_random(node)) {
    return Hazard::kOther;
  }
  const auto has_rank = [&](const Value* value) { return !value || facts[value].shape; };
  const bool has_ranks =
      std::ranges::all_of(node.inputs, has_rank) && std::ranges::all_of(node.outputs, has_rank);
  return has_ranks ? check->second({facts, node}) : Hazard::kShapes;
}

Value* harmless_operand(Builder& b, const Node& node, Hazard hazard, Value* is_needed) {
  Value* operand = node.input(1);
  if (hazard == Hazard::kDivisor) {
    const ElementType type = b.facts(node.input(0)).type;
    const auto number = [&](int64_t value) { return b.constant(type, {}, {value}); };
    const int64_t lowest =
        type == kInt32 ? std::numeric_limits<int32_t>::min() : std::numeric_limits<int64_t>::min();
    Value* overflows =
        b.op("And", {equal(b, node.input(0), number(lowest)), equal(b, operand, number(-1))});
    Value* fails = b.op("Or", {equal(b, operand, number(0)), overflows});
    return where(b, b.op("And", {fails, b.op("Not", {is_needed})}), number(1), operand);
  }
  std::vector<int64_t> lowest;
  std::vector<int64_t> highest;
  for (const Dim extent : indexed_extents({b.facts(), node})) {
    lowest.push_back(-extent.offset);
    highest.push_back(extent.offset - 1);
  }
  const auto bound = [&](const std::vector<int64_t>& values) {
    return values.size() == 1 ? scalar_constant(b, values[0]) : list_constant(b, values);
  };
  Value* index = to_int64(b, operand);
  Value* clamped = min(b, max(b, index, bound(lowest)), bound(highest));
  if (b.facts().integers(index) && b.facts().integers(index) == b.facts().integers(clamped)) {
    return operand;
  }
  return where(b, is_needed, index, clamped);
}

}  // namespace cleave::control
