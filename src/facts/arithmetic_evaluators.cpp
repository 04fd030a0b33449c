// Operators that compute each element from those at the same place. Integers are computed in
// int64 and floats in double, which rounds to the same float32 as float32 arithmetic does.
#include <cmath>
#include <functional>
#include <limits>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "facts/evaluation.h"

namespace cleave::facts {
namespace {

template <typename T>
T number_at(const Array& array, size_t index) {
  if constexpr (std::is_integral_v<T>) {
    return integer_at(array, index);
  } else {
    return real_at(array, index);
  }
}

/// Stores `compute` of the first `kArity` inputs, broadcast and read as T.
template <typename T, size_t kArity, typename Compute>
void map_as(Evaluation& e, Compute compute) {
  decline_unless(e.inputs.size() == kArity);
  for_each_index(e.out().shape, [&](size_t offset, Index index) {
    const auto operand = [&](size_t input) {
      decline_unless(e.in(input).type == e.in(0).type || e.op() == "Pow");
      return number_at<T>(e.in(input), broadcast_offset(index, e.in(input).shape));
    };
    if constexpr (kArity == 1) {
      store(e.out(), offset, compute(operand(0)));
    } else {
      store(e.out(), offset, compute(operand(0), operand(1)));
    }
  });
}

/// For an operator with a function for each kind of number.
template <int64_t (*kOfIntegers)(int64_t, int64_t), typename OfReals>
void binary(Evaluation& e) {
  is_real(e.in(0).type) ? map_as<double, 2>(e, OfReals()) : map_as<int64_t, 2>(e, kOfIntegers);
}

int64_t exact(std::optional<int64_t> number) {
  decline_unless(number.has_value());
  return *number;
}

int64_t negated(int64_t a) { return exact(checked_mul(a, -1)); }
int64_t sum(int64_t a, int64_t b) { return exact(checked_add(a, b)); }
int64_t difference(int64_t a, int64_t b) { return sum(a, negated(b)); }
int64_t product(int64_t a, int64_t b) { return exact(checked_mul(a, b)); }

int64_t quotient(int64_t a, int64_t b) {
  decline_unless(b != 0);
  return b == -1 ? negated(a) : a / b;
}

/// A result that is a double is not rounded again, so `store` cannot see that it left the range.
template <typename Operation>
struct InRange {
  double operator()(double a, double b) const {
    const double result = Operation()(a, b);
    const bool is_scaling = !std::is_same_v<Operation, std::plus<>> &&  //
                            !std::is_same_v<Operation, std::minus<>>;
    decline_unless(std::isfinite(result) || std::isinf(a) || std::isinf(b));
    decline_unless(result != 0 || !is_scaling || a == 0 || b == 0 || std::isinf(b));
    return result;
  }
};

/// Vector code for these operators does not always keep the sign of a zero.
double without_negative_zero(double number) {
  decline_unless(number != 0 || !std::signbit(number));
  return number;
}

void modulo(Evaluation& e) {
  const bool truncates = e.site.integer("fmod", 0) != 0;
  if (is_real(e.in(0).type)) {
    decline_unless(truncates);
    return map_as<double, 2>(e, [](double a, double b) { return std::fmod(a, b); });
  }
  map_as<int64_t, 2>(e, [&](int64_t a, int64_t b) {
    // onnxruntime's fmod goes through double.
    decline_unless(!truncates || (is_exact_in_float64(a) && is_exact_in_float64(b)));
    const int64_t rest = a - quotient(a, b) * b;
    return !truncates && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  });
}

/// Runtimes raise integers by way of floats, so the result must be small enough for any of those.
void power(Evaluation& e) {
  constexpr int64_t kBits = 24;
  map_as<int64_t, 2>(e, [](int64_t base, int64_t exponent) {
    decline_unless(exponent >= 0 && exponent <= kBits);
    int64_t result = 1;
    for (int64_t i = 0; i < exponent; ++i) result = product(result, base);
    decline_unless(result >= -(1 << kBits) && result <= 1 << kBits);
    return result;
  });
}

void shift(Evaluation& e) {
  const bool is_left = e.site.text("direction", "") == "LEFT";
  const auto bits = static_cast<int64_t>(std::min<size_t>(8 * byte_width(e.in(0).type), 63));
  map_as<int64_t, 2>(e, [&](int64_t a, int64_t by) {
    decline_unless(a >= 0 && by >= 0 && by < bits);
    return is_left ? product(a, int64_t{1} << by) : a >> by;
  });
}

template <typename Operation>
void of_integers(Evaluation& e) {
  map_as<int64_t, 2>(e, [](int64_t a, int64_t b) { return int64_t{Operation()(a, b)}; });
}

template <typename Comparison>
void compare(Evaluation& e) {
  const auto holds = [](auto a, auto b) { return int64_t{Comparison()(a, b)}; };
  is_real(e.in(0).type) ? map_as<double, 2>(e, holds) : map_as<int64_t, 2>(e, holds);
}

/// `compute` takes either kind of number.
template <typename Compute>
void map_each(Evaluation& e, Compute compute) {
  is_real(e.in(0).type) ? map_as<double, 1>(e, compute) : map_as<int64_t, 1>(e, compute);
}

template <typename T>
T opposite(T number) {
  if constexpr (std::is_integral_v<T>) {
    return negated(number);
  } else {
    return -number;
  }
}

void absolute(Evaluation& e) {
  map_each(e, []<typename T>(T a) { return a < 0 ? opposite(a) : a == 0 ? T{0} : a; });
}

void sign(Evaluation& e) {
  map_each(e, []<typename T>(T a) {
    without_negative_zero(static_cast<double>(a));
    return static_cast<T>((a > 0) - (a < 0));
  });
}

void to_whole(Evaluation& e) {
  map_as<double, 1>(e, [op = e.op()](double a) {
    return without_negative_zero(op == "Floor"  ? std::floor(a)
                                 : op == "Ceil" ? std::ceil(a)
                                                : std::nearbyint(a));
  });
}

/// Replaces each element of the output that the bound, broadcast, lies beyond.
void limit(Array& result, const Array& bound, bool is_lower) {
  for_each_index(result.shape, [&](size_t offset, Index index) {
    const size_t source = broadcast_offset(index, bound.shape);
    const std::partial_ordering order = order_of(bound, source, result, offset);
    if (is_lower ? order > 0 : order < 0) copy_element(bound, source, result, offset);
  });
}

void extreme(Evaluation& e) {
  broadcast_into(e.out(), e.in(0));
  for (size_t i = 1; i < e.inputs.size(); ++i) limit(e.out(), e.in(i), e.op() == "Max");
}

void rectify(Evaluation& e) {
  broadcast_into(e.out(), e.in(0));
  limit(e.out(), Array::blank(e.out().type, {}), true);
}

void clip(Evaluation& e) {
  broadcast_into(e.out(), e.in(0));
  for (const size_t input : {1, 2}) {
    const Attribute* stored = e.site.node.find(input == 1 ? "min" : "max");
    if (stored) {
      decline_unless(stored->reals.size() == 1);
      Array bound = Array::blank(e.out().type, {});
      store(bound, 0, double{stored->reals[0]});
      limit(e.out(), bound, input == 1);
    } else if (e.has(input)) {
      decline_unless(e.in(input).size() == 1);
      limit(e.out(), e.in(input), input == 1);
    }
  }
  // A bound that is left out is the largest finite number in some runtimes, and none in others.
  for (size_t i = 0, size = e.out().size(); is_real(e.out().type) && i < size; ++i) {
    decline_unless(std::abs(real_at(e.out(), i)) <= std::numeric_limits<float>::max());
  }
}

void where(Evaluation& e) {
  for_each_index(e.out().shape, [&](size_t offset, Index index) {
    const bool holds = integer_at(e.in(0), broadcast_offset(index, e.in(0).shape)) != 0;
    const Array& chosen = e.in(holds ? 1 : 2);
    copy_element(chosen, broadcast_offset(index, chosen.shape), e.out(), offset);
    if (is_real(chosen.type)) without_negative_zero(real_at(e.out(), offset));
  });
}

void cast(Evaluation& e) {
  const Array& from = e.in(0);
  Array& to = e.out();
  for (size_t i = 0, size = to.size(); i < size; ++i) {
    if (is_real(to.type)) {
      store(to, i, real_at(from, i));
    } else if (to.type == ElementType::kBool) {
      store(to, i, int64_t{is_nonzero(from, i)});
    } else if (is_real(from.type)) {
      const double number = real_at(from, i);
      decline_unless(std::abs(number) < 0x1p63);
      store(to, i, static_cast<int64_t>(number));
    } else {
      store(to, i, integer_at(from, i));
    }
  }
}

void is_infinite(Evaluation& e) {
  const bool finds_positive = e.site.integer("detect_positive", 1) != 0;
  const bool finds_negative = e.site.integer("detect_negative", 1) != 0;
  map_as<double, 1>(e, [&](double a) {
    return int64_t{std::isinf(a) && (a > 0 ? finds_positive : finds_negative)};
  });
}

}  // namespace

void add_arithmetic_evaluators(EvaluatorTable& table) {
  table["Add"] = {binary<sum, InRange<std::plus<>>>};
  // With more terms, the order of the additions would matter.
  table["Sum"] = table["Add"];
  table["Sub"] = {binary<difference, InRange<std::minus<>>>};
  table["Mul"] = {binary<product, InRange<std::multiplies<>>>};
  table["Div"] = {binary<quotient, InRange<std::divides<>>>};
  table["Reciprocal"] = {[](Evaluation& e) {
    map_as<double, 1>(e, [](double a) { return InRange<std::divides<>>()(1, a); });
  }};
  table["Mod"] = {modulo};
  table["Pow"] = {power};
  table["Neg"] = {[](Evaluation& e) { map_each(e, [](auto a) { return opposite(a); }); }};
  table["Abs"] = {absolute};
  table["Sign"] = {sign};
  table["Floor"] = table["Ceil"] = table["Round"] = {to_whole};
  table["Min"] = table["Max"] = {extreme};
  table["Relu"] = {rectify};
  table["Clip"] = {clip};
  table["Equal"] = {compare<std::equal_to<>>};
  table["Less"] = {compare<std::less<>>};
  table["LessOrEqual"] = {compare<std::less_equal<>>};
  table["Greater"] = {compare<std::greater<>>};
  table["GreaterOrEqual"] = {compare<std::greater_equal<>>};
  table["IsInf"] = {is_infinite};
  table["And"] = table["BitwiseAnd"] = {of_integers<std::bit_and<>>};
  table["Or"] = table["BitwiseOr"] = {of_integers<std::bit_or<>>};
  table["Xor"] = table["BitwiseXor"] = {of_integers<std::bit_xor<>>};
  table["Not"] = {[](Evaluation& e) { map_as<int64_t, 1>(e, [](int64_t a) { return 1 - a; }); }};
  table["BitShift"] = {shift};
  table["Where"] = {where};
  table["Cast"] = table["CastLike"] = {cast};
}

}  // namespace cleave::facts
