#include "verify/numbers.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace cleave::verification {
namespace {

using enum ElementType;

uint64_t bits_of(std::string_view bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

double decode(FloatFormat format, uint64_t bits) {
  const uint64_t one = uint64_t{1} << format.fraction_bits;
  const uint64_t fraction = bits % one;
  const int exponents = 1 << format.exponent_bits;
  const int exponent = static_cast<int>(bits / one) % exponents;
  const double sign = static_cast<int>(bits / one) >= exponents ? -1 : 1;
  if (exponent == exponents - 1) return std::copysign(fraction == 0 ? INFINITY : NAN, sign);
  return sign * std::ldexp(static_cast<double>(exponent == 0 ? 2 * fraction : one + fraction),
                           exponent - format.bias() - format.fraction_bits);
}

}  // namespace

std::optional<FloatFormat> float_format(ElementType type) {
  if (type == kFloat16) return FloatFormat{5, 10};
  if (type == kBfloat16) return FloatFormat{8, 7};
  if (type == kFloat32 || type == kComplex64) return FloatFormat{8, 23};
  if (type == kFloat64 || type == kComplex128) return FloatFormat{11, 52};
  return std::nullopt;
}

std::complex<double> float_value(FloatFormat format, std::string_view element) {
  return {decode(format, bits_of(element.substr(0, format.bytes()))),
          decode(format, bits_of(element.substr(format.bytes())))};
}

int64_t signed_value(std::string_view element) {
  const size_t spare_bits = 64 - 8 * element.size();
  return static_cast<int64_t>(bits_of(element) << spare_bits) >> spare_bits;
}

std::string number_text(ElementType type, std::string_view element) {
  if (type == kString) return fmt::format("'{}'", element);
  if (type == kBool) return element[0] != 0 ? "true" : "false";
  if (const std::optional<FloatFormat> format = float_format(type)) {
    const std::complex<double> value = float_value(*format, element);
    if (element.size() > format->bytes()) return fmt::format("{}{:+}i", value.real(), value.imag());
    return type == kFloat64 ? fmt::to_string(value.real())
                            : fmt::to_string(static_cast<float>(value.real()));
  }
  if (name_of(type).starts_with("int")) return fmt::to_string(signed_value(element));
  if (name_of(type).starts_with("uint")) return fmt::to_string(bits_of(element));
  return fmt::format("{:#04x}", bits_of(element));
}

}  // namespace cleave::verification
