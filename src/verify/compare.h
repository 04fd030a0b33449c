#pragma once

#include <string>
#include <vector>

#include "verify/values.h"

namespace cleave::verification {

/// How far a float may lie from the expected one: the sum of these. With all at 0, bits must agree.
struct Tolerance {
  double absolute = 0;
  double of_value = 0;    ///< A share of the expected value.
  double of_typical = 0;  ///< A share of that or of its tensor's median magnitude, if that is more.
  double of_largest = 0;  ///< A share of its tensor's largest magnitude.

  bool operator==(const Tolerance&) const = default;
};

struct Difference {
  std::string what;
  bool is_in_floats = false;  ///< Whether a tolerance could excuse it.
};

/// The first place where each expected output differs. The actual ones may be flattened lists.
std::vector<Difference> compare(const Values& expected, Values actual, const Tolerance& tolerance);

}  // namespace cleave::verification
