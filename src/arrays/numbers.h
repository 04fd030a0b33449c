// The meaning of an element's bytes.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cleave/array.h"

namespace cleave {

/// How many bytes `count` elements take. Types narrower than a byte are packed.
size_t packed_size(ElementType type, size_t count);

template <typename T>
std::string_view bytes_of(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

/// The integers as elements of an integer or bool type that holds them, or of float64.
std::string bytes_as(ElementType type, const std::vector<int64_t>& integers);

constexpr bool is_exact_in_float64(int64_t number) { return number >> 53 == number >> 63; }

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
/// The nearest number of the format, in the low bits.
uint64_t float_bits(FloatFormat format, double value);
/// Requires 1 to 8 bytes.
int64_t signed_value(std::string_view element);
std::string number_text(ElementType type, std::string_view element);

/// Whether the type is an integer of whole bytes.
bool is_integer(ElementType type);
/// An element of an integer, bool or real float type; nothing for other types.
std::optional<long double> real_value(const Array& array, size_t index);
/// Stores a number in an element, rounded for a float. False if the type cannot hold it.
bool set_real(Array& array, size_t index, long double value);
/// Gives bare bytes the type, if they have its size. Whether the array now has the type.
bool adopt_type(Array& array, ElementType type);

}  // namespace cleave
