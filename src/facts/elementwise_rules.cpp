// Operators that keep or broadcast their inputs' shapes.
#include <algorithm>
#include <functional>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void identity(Site& site) { site.out() = site.in(0); }

void predicate(Site& site) { site.set_output(0, kBool, site.in(0).shape); }

void along_axis(Site& site) {
  const bool is_scan = site.node.op == "LogCumSumExp";
  site.require_axis(site.integer("axis", is_scan ? 0 : site.opset < 13 ? 1 : -1));
  same_shape(site);
}

void of_matrices(Site& site) {
  site.require_rank(0, 2, kHighestRank);
  same_shape(site);
}

void reverse_sequence(Site& site) {
  site.require_rank(1, 1);
  of_matrices(site);
}

void dropout(Site& site) {
  site.require_rank(1, 0);
  site.require_rank(2, 0);
  same_shape(site);
  if (site.opset >= 10) site.set_output(1, kBool, site.in(0).shape);
}

/// onnxruntime stretches the input to the slope too, which the spec and its inference do not.
void prelu(Site& site) {
  const std::optional<Shape>& input = site.in(0).shape;
  site.out().shape = site.broadcast(input, site.in(1).shape);
  if (!input) return;
  const auto stretches = [](Dim before, Dim after) { return before == 1 && after != 1; };
  if (site.out().rank() != input->size() ||
      !std::ranges::equal(*input, *site.out().shape, std::not_fn(stretches))) {
    site.load_check = LoadCheck::kMisjudges;
  }
}

void gated(Site& site) {
  same_shape(site);
  if (!site.in(0).shape || !site.in(1).shape) return;
  const Shape other = site.shape_of_rank(1, site.in(0).shape->size());
  for (size_t i = 0; i < other.size(); ++i) Site::require_same((*site.in(0).shape)[i], other[i]);
}

void like_input(Site& site) {
  site.set_output(0, site.type("dtype", site.in(0).type), site.in(0).shape);
  if (site.node.op == "EyeLike") site.require_rank(0, 2);
}

void cast(Site& site) {
  const ElementType type = site.type("to", site.in(1).type);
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
  ElementType type = site.type("output_dtype", kUndefined);
  if (type == kUndefined && is_dequantize) type = site.in(1).type;
  if (type == kUndefined && !is_dequantize) type = site.has(2) ? site.in(2).type : kUint8;
  site.set_output(0, type, site.in(0).shape);
}

std::optional<Dim> truth(std::optional<bool> answer, bool when = true) {
  return answer ? std::optional<Dim>(*answer == when ? 1 : 0) : std::nullopt;
}

/// With `fmod` it takes the sign of the dividend, which a hash may have wrapped below 0.
std::optional<Dim> remainder(Site& site, Dim a, Dim b) {
  if (b.constant() <= 0) return std::nullopt;
  if (a.constant() >= 0) return a.offset % b.offset;
  if (site.integer("fmod", 0) != 0) return std::nullopt;
  return site.dims.extent(site.dims.level(a), b.offset - 1);
}

std::optional<Dim> evaluate_pair(Site& site, Dim a, Dim b) {
  Dims& dims = site.dims;
  const std::string_view op = site.node.op;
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
  if (op == "Mod") return remainder(site, a, b);
  if (op == "And" && (a == 0 || b == 1)) return a;
  if (op == "And" && (b == 0 || a == 1)) return b;
  if (op == "Or" && (a == 1 || b == 0)) return a;
  if (op == "Or" && (b == 1 || a == 0)) return b;
  return std::nullopt;
}

std::optional<Dim> evaluate(Site& site, const std::vector<Dim>& operands) {
  Dims& dims = site.dims;
  const std::string_view op = site.node.op;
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
    result = evaluate_pair(site, *result, operands[i]);
  }
  return result;
}

void arithmetic(Site& site) {
  const size_t arity = site.node.inputs.size();
  if (arity == 0) return;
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
    const std::optional<Dim> result = evaluate(site, operands);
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

}  // namespace

void add_elementwise_rules(RuleTable& table) {
  table.add({"Identity"}, since(1), {identity});
  // clang-format off
  table.add({"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "BitwiseNot", "Ceil", "Celu",
             "Clip", "Cos", "Cosh", "CumProd", "Elu", "Erf", "Exp", "Expm1", "Floor", "Gelu",
             "HardSigmoid", "HardSwish", "LRN", "LeakyRelu", "Log", "Log1p", "LpNormalization",
             "Mish", "Reciprocal", "Relu", "Round", "Selu", "Shrink", "Sigmoid", "Sign", "Sin",
             "Sinh", "Softplus", "Softsign", "Sqrt", "Swish", "Tan", "Tanh", "ThresholdedRelu"},
            since(1), {same_shape});
  table.add({"Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Mod", "Mul",
             "Or", "Pow", "StringConcat", "Sub", "Xor"},
            since(7), {arithmetic});
  // clang-format on
  table.add({"Abs", "Max", "Mean", "Min", "Neg", "Not", "Sum"}, since(1), {arithmetic});
  table.add({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}, since(7), {comparison});
  table.add({"Where"}, since(9), {where});
  table.add({"PRelu"}, since(7), {prelu});
  table.add({"GeGLU", "SwiGLU"}, since(28), {gated});
  table.add({"Hardmax", "LogCumSumExp", "LogSoftmax", "Softmax"}, since(1), {along_axis});
  table.add({"Trilu"}, since(14), {of_matrices});
  table.add({"ReverseSequence"}, since(10), {reverse_sequence});
  table.add({"Dropout"}, since(1), {dropout});
  table.add({"IsInf", "IsNaN", "RegexFullMatch"}, since(9), {predicate});
  table.add({"Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"}, since(1),
            {like_input});
  table.add({"Cast", "CastLike"}, since(6), {cast});
  table.add({"BitCast"}, since(26), {[](Site& site) {
              site.set_output(0, site.type("to", kUndefined), site.in(0).shape);
            }});
  table.add({"DequantizeLinear", "QuantizeLinear"}, since(10), {quantize});
  table.add({"DynamicQuantizeLinear"}, since(11), {[](Site& site) {
              site.set_output(0, kUint8, site.in(0).shape);
              site.set_output(1, kFloat32, Shape{});
              site.set_output(2, kUint8, Shape{});
            }});
  table.add({"OptionalHasElement"}, since(15),
            {[](Site& site) { site.set_output(0, kBool, Shape{}); }});

  table.add_microsoft({"BiasAdd", "BiasGelu", "BiasSoftmax", "FastGelu", "Gelu", "QLinearLeakyRelu",
                       "QLinearSigmoid", "QuickGelu"},
                      {same_shape});
  table.add_microsoft({"QLinearSoftmax"}, {[](Site& site) {
                        site.require_axis(site.integer("axis", -1));
                        same_shape(site);
                      }});
  table.add_microsoft({"Trilu"}, {of_matrices});
  table.add_microsoft({"DequantizeLinear", "QuantizeLinear"}, {quantize});
  table.add_microsoft({"QLinearAdd", "QLinearMul"}, {[](Site& site) {
                        site.out().shape = site.broadcast(site.in(0).shape, site.in(3).shape);
                      }});
  table.add_microsoft({"QLinearWhere"}, {[](Site& site) {
                        site.out().type = site.in(1).type;
                        site.out().shape = site.broadcast(
                            site.in(0).shape, site.broadcast(site.in(1).shape, site.in(4).shape));
                      }});
}

}  // namespace cleave::facts
