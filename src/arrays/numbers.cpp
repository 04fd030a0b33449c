#include "arrays/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/element_table.h"

namespace cleave {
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

bool is_signed(ElementType type) { return info_of(type).encoding == Encoding::kSigned; }

}  // namespace

size_t packed_size(ElementType type, size_t count) {
  if (type == kUint4 || type == kInt4 || type == kFloat4E2M1) return (count + 1) / 2;
  if (type == kUint2 || type == kInt2) return (count + 3) / 4;
  return count * byte_width(type);
}

std::string bytes_as(ElementType type, const std::vector<int64_t>& integers) {
  if (type == kFloat64)
    return std::string(bytes_of(std::vector<double>(integers.begin(), integers.end())));
  const size_t width = std::min(byte_width(type), sizeof(int64_t));
  std::string bytes;
  bytes.reserve(integers.size() * width);
  for (const int64_t& integer : integers)
    bytes.append(reinterpret_cast<const char*>(&integer), width);
  return bytes;
}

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

uint64_t float_bits(FloatFormat format, double value) {
  const uint64_t sign = uint64_t{std::signbit(value)} << (8 * format.bytes() - 1);
  const uint64_t infinity = ((uint64_t{1} << format.exponent_bits) - 1) << format.fraction_bits;
  if (std::isnan(value)) return infinity | (uint64_t{1} << (format.fraction_bits - 1));
  if (value == 0) return sign;
  if (std::ilogb(value) > format.bias()) return sign | infinity;
  // The leading one of a normal number, and any carry from rounding, add to the exponent.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const double digits =
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  return sign | ((static_cast<uint64_t>(exponent + format.bias() - 1) << format.fraction_bits) +
                 static_cast<uint64_t>(digits));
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
  if (is_signed(type)) return fmt::to_string(signed_value(element));
  if (is_integer(type)) return fmt::to_string(bits_of(element));
  return fmt::format("{:#04x}", bits_of(element));
}

bool is_integer(ElementType type) {
  return byte_width(type) > 0 && (is_signed(type) || info_of(type).encoding == Encoding::kUnsigned);
}

std::optional<long double> real_value(const Array& array, size_t index) {
  if (const std::optional<FloatFormat> format = float_format(array.type)) {
    if (format->bytes() != byte_width(array.type)) return std::nullopt;
    return decode(*format, bits_of(array.element(index)));
  }
  if (is_integer(array.type) && is_signed(array.type)) return signed_value(array.element(index));
  if (is_integer(array.type) || array.type == kBool) return bits_of(array.element(index));
  return std::nullopt;
}

bool set_real(Array& array, size_t index, long double value) {
  const size_t width = byte_width(array.type);
  const std::optional<FloatFormat> format = float_format(array.type);
  uint64_t bits = 0;
  if (format) {
    bits = float_bits(*format, static_cast<double>(value));
  } else if (is_integer(array.type) || array.type == kBool) {
    const long double count =
        std::ldexp(1.0L, array.type == kBool ? 1 : static_cast<int>(8 * width));
    const long double lowest = is_signed(array.type) ? -count / 2 : 0;
    if (value != std::floor(value) || value < lowest || value >= lowest + count) return false;
    bits = value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                     : static_cast<uint64_t>(value);
  } else {
    return false;
  }
  std::memcpy(array.bytes.data() + index * width, &bits, format ? format->bytes() : width);
  return true;
}

bool adopt_type(Array& array, ElementType type) {
  const bool is_bare = array.type == kUndefined && type != kString;
  if (is_bare && array.bytes.size() == packed_size(type, array.size())) array.type = type;
  return array.type == type;
}

}  // namespace cleave
