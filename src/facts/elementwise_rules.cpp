// Operators that keep, broadcast or reduce their inputs' shapes.
#include <utility>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void identity(Site& site) { site.out() = site.in(0); }

void same_shape(Site& site) { site.out().shape = site.in(0).shape; }

void predicate(Site& site) { site.set_output(0, kBool, site.in(0).shape); }

/// The first output has the input's shape. What the others have differs from operator to operator.
void normalization(Site& site) {
  for (Facts& output : site.outputs) output.type = kUndefined;
  site.set_output(0, site.in(0).type, site.in(0).shape);
}

void like_input(Site& site) {
  const auto type = static_cast<ElementType>(site.integer("dtype", 0));
  site.set_output(0, type == kUndefined ? site.in(0).type : type, site.in(0).shape);
}

void cast(Site& site) {
  const ElementType type = site.node.op == "CastLike"
                               ? site.in(1).type
                               : static_cast<ElementType>(site.integer("to", 0));
  if (type == site.in(0).type && type != kUndefined) return identity(site);
  site.set_output(0, type, site.in(0).shape);
  site.out().contents = site.in(0).contents;
  if (type != kBool || !site.out().contents) return;
  for (Dim& dim : *site.out().contents) {
    if (const std::optional<bool> is_zero = site.dims.equal(dim, 0)) dim = *is_zero ? 0 : 1;
  }
}

void quantize(Site& site) {
  const bool is_dequantize = site.node.op == "DequantizeLinear";
  auto type = static_cast<ElementType>(site.integer("output_dtype", 0));
  if (type == kUndefined && is_dequantize) type = site.in(1).type;
  if (type == kUndefined && !is_dequantize) type = site.has(2) ? site.in(2).type : kUint8;
  site.set_output(0, type, site.in(0).shape);
}

std::optional<Dim> truth(std::optional<bool> answer, bool when = true) {
  return answer ? std::optional<Dim>(*answer == when ? 1 : 0) : std::nullopt;
}

std::optional<Dim> evaluate_pair(Dims& dims, std::string_view op, Dim a, Dim b) {
  if (op == "Add" || op == "Sum") return dims.add(a, b);
  if (op == "Sub") return dims.sub(a, b);
  if (op == "Mul") return dims.mul(a, b);
  if (op == "Div") return dims.div(a, b);
  if (op == "Min") return dims.min(a, b);
  if (op == "Max") return dims.max(a, b);
  if (op == "Equal") return truth(dims.equal(a, b));
  if (op == "Less") return truth(dims.less(a, b));
  if (op == "Greater") return truth(dims.less(b, a));
  if (op == "LessOrEqual") return truth(dims.less(b, a), false);
  if (op == "GreaterOrEqual") return truth(dims.less(a, b), false);
  if (op == "Mod" && a.constant() >= 0 && b.constant() > 0) return a.offset % b.offset;
  if (op == "And" && (a == 0 || b == 1)) return a;
  if (op == "And" && (b == 0 || a == 1)) return b;
  if (op == "Or" && (a == 1 || b == 0)) return a;
  if (op == "Or" && (b == 1 || a == 0)) return b;
  return std::nullopt;
}

std::optional<Dim> evaluate(Dims& dims, std::string_view op, const std::vector<Dim>& operands) {
  const Dim first = operands.front();
  if (op == "Not") return truth(dims.equal(first, 0));
  if (op == "Neg") return dims.mul(first, -1);
  if (op == "Abs") return dims.max(first, dims.mul(first, -1));
  if (op == "Where" && operands.size() == 3) {
    if (first.constant() || operands[1] == operands[2]) return operands[first == 0 ? 2 : 1];
    if (!dims.is_nonnegative(operands[1]) || !dims.is_nonnegative(operands[2])) return std::nullopt;
    return dims.extent(dims.level(operands), dims.max(operands[1], operands[2]));
  }
  std::optional<Dim> result = first;
  for (size_t i = 1; result && i < operands.size(); ++i) {
    result = evaluate_pair(dims, op, *result, operands[i]);
  }
  return result;
}

void arithmetic(Site& site) {
  const size_t arity = site.node.inputs.size();
  // Before opset 7 the second input is stretched to the first, along an axis of its choice.
  if (site.node.find("broadcast") || arity == 0) return same_shape(site);
  Facts& out = site.out();
  out.shape = Shape{};
  bool is_tracked = true;
  for (size_t i = 0; i < arity; ++i) {
    out.shape = site.broadcast(out.shape, site.in(i).shape);
    is_tracked = is_tracked && site.in(i).contents;
  }
  if (!is_tracked) return;
  out.contents.emplace(out.shape->empty() ? 1 : static_cast<size_t>(out.shape->front().offset));
  for (size_t element = 0; element < out.contents->size(); ++element) {
    std::vector<Dim> operands;
    for (size_t i = 0; i < arity; ++i) {
      const std::vector<Dim>& contents = *site.in(i).contents;
      operands.push_back(contents[contents.size() == 1 ? 0 : element]);
    }
    const std::optional<Dim> result = evaluate(site.dims, site.node.op, operands);
    (*out.contents)[element] = result ? *result : site.dims.integer(site.dims.level(operands));
  }
}

void comparison(Site& site) {
  site.out().type = kBool;
  arithmetic(site);
}

void where(Site& site) {
  site.out().type = site.in(site.in(1).type == kUndefined ? 2 : 1).type;
  arithmetic(site);
}

void reduce_axes(Site& site, const std::vector<int64_t>& axes) {
  const bool keeps = site.integer("keepdims", 1) != 0;
  if (axes.empty() && !keeps) site.out().shape = Shape{};
  if (!site.in(0).shape) return;
  const Shape& input = *site.in(0).shape;
  std::vector<bool> is_reduced(input.size(), axes.empty());
  for (const int64_t axis : axes) is_reduced[site.axis(axis, input.size())] = true;
  Shape& shape = site.out().shape.emplace();
  for (size_t i = 0; i < input.size(); ++i) {
    if (keeps || !is_reduced[i]) shape.push_back(is_reduced[i] ? 1 : input[i]);
  }
}

void reduce(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  if (!axes) return;
  if (axes->empty() && site.integer("noop_with_empty_axes", 0) != 0) return same_shape(site);
  reduce_axes(site, *axes);

  const std::optional<std::vector<Dim>>& contents = site.in(0).contents;
  const std::string_view op = std::string_view(site.node.op).substr(sizeof "Reduce" - 1);
  if (!contents || contents->empty()) return;
  if (op == "Prod") site.out().contents = {{site.dims.product(*contents)}};
  if (op == "Sum" || op == "Min" || op == "Max") {
    site.out().contents = {{*evaluate(site.dims, op, *contents)}};
  }
}

void arg_reduce(Site& site) {
  site.out().type = kInt64;
  reduce_axes(site, {site.integer("axis", 0)});
}

void cumulative_sum(Site& site) {
  same_shape(site);
  if (!site.in(0).contents || site.integer("reverse", 0) != 0) return;
  const bool is_exclusive = site.integer("exclusive", 0) != 0;
  std::vector<Dim>& sums = site.out().contents.emplace();
  Dim total = 0;
  for (const Dim dim : *site.in(0).contents) {
    const Dim before = std::exchange(total, site.dims.add(total, dim));
    sums.push_back(is_exclusive ? before : total);
  }
}

}  // namespace

void add_elementwise_rules(RuleTable& table) {
  table.add({"Identity"}, {identity});
  table.add({"Acos",
             "Acosh",
             "Asin",
             "Asinh",
             "Atan",
             "Atanh",
             "BitwiseNot",
             "Ceil",
             "Celu",
             "Clip",
             "Cos",
             "Cosh",
             "CumProd",
             "Elu",
             "Erf",
             "Exp",
             "Expm1",
             "Floor",
             "Gelu",
             "HardSigmoid",
             "HardSwish",
             "Hardmax",
             "LRN",
             "LeakyRelu",
             "Log",
             "Log1p",
             "LogSoftmax",
             "LpNormalization",
             "MeanVarianceNormalization",
             "Mish",
             "PRelu",
             "Reciprocal",
             "Relu",
             "ReverseSequence",
             "RotaryEmbedding",
             "Round",
             "Scatter",
             "ScatterElements",
             "ScatterND",
             "Selu",
             "Shrink",
             "Sigmoid",
             "Sign",
             "Sin",
             "Sinh",
             "Softmax",
             "Softplus",
             "Softsign",
             "Sqrt",
             "Swish",
             "Tan",
             "Tanh",
             "TensorScatter",
             "ThresholdedRelu",
             "Trilu"},
            {same_shape});
  table.add({"IsInf", "IsNaN", "RegexFullMatch"}, {predicate});
  table.add({"BatchNormalization", "Dropout", "GroupNormalization", "InstanceNormalization",
             "LayerNormalization", "RMSNormalization"},
            {normalization});
  table.add({"Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"}, {like_input});
  table.add({"Cast", "CastLike"}, {cast});
  table.add({"DequantizeLinear", "QuantizeLinear"}, {quantize});
  table.add({"DynamicQuantizeLinear"}, {[](Site& site) {
              site.set_output(0, kUint8, site.in(0).shape);
              site.set_output(1, kFloat32, Shape{});
              site.set_output(2, kUint8, Shape{});
            }});
  table.add({"Abs", "Add", "And",  "BitShift",     "BitwiseAnd", "BitwiseOr", "BitwiseXor",
             "Div", "Max", "Mean", "Min",          "Mod",        "Mul",       "Neg",
             "Not", "Or",  "Pow",  "StringConcat", "Sub",        "Sum",       "Xor"},
            {arithmetic});
  table.add({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}, {comparison});
  table.add({"Where"}, {where});
  table.add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
             "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
            {reduce, {1}});
  table.add({"ArgMax", "ArgMin"}, {arg_reduce});
  table.add({"CumSum"}, {cumulative_sum});
  table.add({"OptionalHasElement"}, {[](Site& site) { site.set_output(0, kBool, Shape{}); }});
}

}  // namespace cleave::facts
