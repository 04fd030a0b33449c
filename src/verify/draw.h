#pragma once

#include <iterator>
#include <random>

#include "verify/input_space.h"
#include "verify/survey.h"

namespace cleave::verification {

/// Random numbers that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  /// Both ends can come up; `low` if `high` is below it.
  int64_t between(int64_t low, int64_t high) {
    return high <= low ? low
                       : low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }
  size_t below(size_t count) { return bits() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  /// From 0 to just under 1.
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// Requires an item.
  template <typename Range>
  auto pick(const Range& items) {
    return *std::next(std::begin(items), static_cast<ptrdiff_t>(below(std::size(items))));
  }

 private:
  std::mt19937_64 engine_;
};

/// The inputs that a recipe stands for. Refuses one that has no type, or takes 4 GiB or more.
Values draw(const InputSpace& space, const Recipe& recipe, const Hints& hints);

}  // namespace cleave::verification
