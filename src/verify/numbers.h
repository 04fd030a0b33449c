// The meaning of an element's bytes.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cleave/element_type.h"

namespace cleave::verification {

/// A sign bit, then these. A complex element is two such numbers.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  size_t bytes() const { return static_cast<size_t>(1 + exponent_bits + fraction_bits) / 8; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

/// Nothing for other types, and for the 8-bit floats, which are compared only as bits.
std::optional<FloatFormat> float_format(ElementType type);
std::complex<double> float_value(FloatFormat format, std::string_view element);
/// Requires 1 to 8 bytes.
int64_t signed_value(std::string_view element);
std::string number_text(ElementType type, std::string_view element);

}  // namespace cleave::verification
