// 64-bit arithmetic that gives nothing in place of overflowing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace cleave {

inline std::optional<int64_t> checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return std::nullopt;
  return sum;
}

inline std::optional<int64_t> checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return std::nullopt;
  return product;
}

inline std::optional<int64_t> checked_sum(std::span<const int64_t> terms) {
  std::optional<int64_t> sum = 0;
  for (size_t i = 0; sum && i < terms.size(); ++i) sum = checked_add(*sum, terms[i]);
  return sum;
}

/// A zero factor gives zero, however large the others are.
inline std::optional<int64_t> checked_product(std::span<const int64_t> factors) {
  if (std::find(factors.begin(), factors.end(), 0) != factors.end()) return 0;
  std::optional<int64_t> product = 1;
  for (size_t i = 0; product && i < factors.size(); ++i) {
    product = checked_mul(*product, factors[i]);
  }
  return product;
}

/// Requires a >= 0 and b > 0. Cannot overflow.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

}  // namespace cleave
