// The inputs that both models are meant to take, and how to name one set of them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "verify/formula.h"
#include "verify/values.h"

namespace cleave::verification {

/// For an input whose rank is not declared.
constexpr size_t kHighestDrawnRank = 4;

struct Axis {
  std::string place;  ///< "x[1]". A size under this key moves the axis apart from its namesakes.
  std::string name;   ///< Its place, if it has none.
  std::optional<int64_t> usual{};  ///< Declared, but not enforced.
  std::optional<int64_t> fixed{};
};

struct Input {
  std::string name;
  ElementType type = ElementType::kUndefined;
  bool is_list = false;
  bool has_default = false;
  bool may_be_left_out = false;
  bool has_rank = true;  ///< If not, any number of its first axes may be used.
  std::vector<Axis> axes{};
  std::optional<size_t> length{};  ///< Of a list, if it is fixed.
  /// The fixed extents of a list's elements, by their index.
  std::map<size_t, std::vector<std::optional<int64_t>>> elements{};
  const Array* value = nullptr;
};

/// Ways to draw floats. The first are those that most models take.
enum class Reals {
  kModerate,
  kUnit,
  kPixels,
  kRising,
  kNegative,
  kWide,
  kSparse,
  kTiny,
  kAtThreshold
};
constexpr int kWaysOfReals = static_cast<int>(Reals::kAtThreshold) + 1;

/// Ways to draw integers. Those from kBelow on relate to an extent of some input.
enum class Integers {
  kAsRead,
  kBits,
  kOnes,
  kSmall,
  kPositive,
  kEven,
  kSigned,
  kBelow,
  kLengths,
  kParts,
  kOffsets,
  kBounds,
  kFactors
};
constexpr int kWaysOfIntegers = static_cast<int>(Integers::kFactors) + 1;

/// All that is chosen for one input, besides its sizes.
struct Choice {
  bool is_given = true;
  size_t rank = 2;
  size_t length = 3;
  uint64_t ragged_axes = 0;  ///< A bit for each axis on which a list's elements differ.
  Reals reals = Reals::kModerate;
  Integers integers = Integers::kAsRead;
  size_t anchor = 0;      ///< Picks the extent that integers relate to,
  int64_t shortfall = 0;  ///< less this much.
  uint64_t seed = 0;
};

/// Decides one set of inputs.
struct Recipe {
  Sizes sizes;
  std::vector<Choice> choices;  ///< One for each input.
};

class InputSpace {
 public:
  /// Whatever the second model's inputs enforce is fixed. Refuses pins that contradict it.
  InputSpace(const Model& first, const Model& second, const Pins& pins);

  /// The shape of a tensor, or the one that a list's elements start from.
  Extents shape_of(const Recipe& recipe, size_t input) const;
  int64_t size_of(const Axis& axis, const Sizes& sizes) const;

  std::vector<Input> inputs;
  /// The dimensions that a recipe must give sizes, in the order of their first use.
  std::vector<std::string> names;
  /// Those of them that only ever come first in a shape, as a batch does.
  std::vector<std::string> leading_names;

 private:
  void find_names();

  Sizes bound_;  ///< The names of fixed axes, whose size their namesakes follow.
};

}  // namespace cleave::verification
