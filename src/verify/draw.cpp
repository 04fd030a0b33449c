#include "verify/draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/refusal.h"

namespace cleave::verification {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 32;
/// Integer tensors of up to this many elements tend to be shapes, counts and positions.
constexpr size_t kMostSteering = 8;

Array blank_for(const Input& input, Extents shape) {
  const auto width = static_cast<int64_t>(std::max<size_t>(byte_width(input.type), 1));
  if (input.type == ElementType::kUndefined ||
      checked_product(shape).value_or(kMostBytes) >= kMostBytes / width) {
    throw Refusal(
        {"inputs.cannot-draw", fmt::format("no random value can be made for '{}'", input.name),
         "its type is not declared, or it takes 4 GiB or more", "give real inputs with --inputs"});
  }
  return Array::blank(input.type, std::move(shape));
}

/// Draws one input.
class Painter {
 public:
  Painter(const Input& input, const Choice& choice, const Hints& hints, const Extents& extents)
      : input_(input), choice_(choice), hints_(hints), dice_(choice.seed) {
    if (const auto found = hints.readings.find(input.name); found != hints.readings.end()) {
      reading_ = found->second;
    }
    const int64_t anchor = extents.empty() ? 4 : extents[choice.anchor % extents.size()];
    extent_ = std::max<int64_t>(anchor - choice.shortfall, 0);
  }

  Datum paint(const Extents& shape) {
    if (!input_.is_list) return Datum::of(tensor(shape));
    Datum list{Datum::Kind::kList};
    for (size_t i = 0; i < input_.length.value_or(choice_.length); ++i) {
      list.items.push_back(tensor(element_shape(shape, i)));
    }
    return list;
  }

 private:
  Extents element_shape(Extents shape, size_t index) {
    for (size_t axis = 0; axis < std::min<size_t>(shape.size(), 64); ++axis) {
      if (((choice_.ragged_axes >> axis) & 1) != 0 && !input_.axes[axis].fixed) {
        // The second is longer than any other, so that chance cannot make them all alike.
        const int64_t drawn = dice_.between(shape[axis] / 2 + 1, shape[axis] + 2);
        shape[axis] = index == 1 ? shape[axis] + 3 : drawn;
      }
    }
    const auto fixed = input_.elements.find(index);
    if (fixed == input_.elements.end()) return shape;
    shape.resize(fixed->second.size(), 2);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = fixed->second[axis].value_or(shape[axis]);
    }
    return shape;
  }

  Array tensor(Extents shape) {
    Array array = blank_for(input_, std::move(shape));
    if (const std::optional<FloatFormat> format = float_format(array.type)) {
      fill_floats(array, *format);
    } else if (array.type == ElementType::kBool) {
      const bool is_uniform = choice_.integers == Integers::kOnes || dice_.one_in(8);
      const bool uniform = choice_.integers == Integers::kOnes || dice_.one_in(2);
      for (char& flag : array.bytes)
        flag = static_cast<char>(is_uniform ? uniform : dice_.one_in(2));
    } else if (is_integer(array.type)) {
      const size_t width = byte_width(array.type);
      const std::vector<int64_t> numbers = integers(array);
      for (size_t i = 0; i < numbers.size(); ++i)
        std::memcpy(&array.bytes[i * width], &numbers[i], width);
    } else {
      // Below 120, a byte is no NaN in any of the 8-bit floats.
      for (char& byte : array.bytes) byte = static_cast<char>(dice_.below(120));
      for (std::string& text : array.strings) text = fmt::format("s{}", dice_.below(1000));
    }
    return array;
  }

  void fill_floats(Array& array, FloatFormat format) {
    const double threshold = hints_.thresholds.empty() ? 1 : dice_.pick(hints_.thresholds);
    const double scale = std::ldexp(threshold, static_cast<int>(dice_.between(-3, 2)));
    const auto row = static_cast<size_t>(array.shape.empty() ? 1 : array.shape.back());
    for (size_t i = 0, width = format.bytes(); i < array.bytes.size() / width; ++i) {
      const double u = dice_.fraction();
      const double sign = dice_.one_in(2) ? 1 : -1;
      const double number = [&] {
        switch (choice_.reals) {
          case Reals::kModerate:  // These neither overflow nor blow up a divisor.
            return sign * (0.25 + 1.75 * u);
          case Reals::kUnit:  // A lone number tends to be a scale, and 1 / u has no bound.
            return array.bytes.size() == width ? (1 + u) / 2 : u;
          case Reals::kPixels:
            return 255 * u;
          case Reals::kRising:  // As the corners of boxes do.
            return 16 * (static_cast<double>(i % row) + u) / static_cast<double>(row);
          case Reals::kNegative:
            return -0.25 - 1.75 * u;
          case Reals::kWide:
            return sign * std::exp2(12 * u - 2);
          case Reals::kSparse:
            return u < 0.75 ? 0 : 4 * u - 3;
          case Reals::kTiny:
            return sign * u / 64;
          case Reals::kAtThreshold:
            return scale * (0.5 + u);
        }
        return u;
      }();
      const uint64_t bits = float_bits(format, number);
      std::memcpy(&array.bytes[i * width], &bits, width);
    }
  }

  std::vector<int64_t> uniform(size_t count, int64_t low, int64_t high) {
    std::vector<int64_t> numbers(count);
    for (int64_t& number : numbers) number = dice_.between(low, high);
    return numbers;
  }

  /// Numbers from 0 to `extent` in rising order, which may be made to start or end there.
  std::vector<int64_t> rising(size_t count, int64_t extent, bool from_zero, bool to_end) {
    std::vector<int64_t> numbers = uniform(count, 0, extent);
    std::ranges::sort(numbers);
    if (from_zero) numbers.front() = 0;
    if (to_end) numbers.back() = extent;
    return numbers;
  }

  std::vector<int64_t> parts(size_t count, int64_t total) {
    std::vector<int64_t> numbers = rising(count, total, false, true);
    std::adjacent_difference(numbers.begin(), numbers.end(), numbers.begin());
    return numbers;
  }

  /// Rows of shapes that hold as many elements together as the extent, such as the grids of patches
  /// of some images. Only the last two of each row exceed 1, and both are even if they can be.
  std::vector<int64_t> factors(size_t count, size_t row) {
    const auto rows = static_cast<int64_t>(count / row);
    const int64_t side = row > 1 && extent_ % 4 == 0 && extent_ >= 4 * rows ? 2 : 1;
    std::vector<int64_t> numbers(count, 1);
    size_t end = 0;
    for (const int64_t spare :
         parts(count / row, std::max<int64_t>(extent_ / side / side - rows, 0))) {
      end += row;
      const int64_t height = row > 1 ? std::gcd(spare + 1, dice_.between(1, 6)) : 1;
      numbers[end - 1] = side * (spare + 1) / height;
      if (row > 1) numbers[end - 2] = side * height;
    }
    return numbers;
  }

  std::vector<int64_t> as_read(size_t count, size_t width) {
    if (reading_.total) return parts(count, *reading_.total);
    if (reading_.limit) return uniform(count, 0, *reading_.limit - 1);
    if (reading_.span) return rising(count, *reading_.span, count > 1 && dice_.one_in(2), false);
    if (reading_.is_count) return uniform(count, 0, 4);
    if (width < 4) return uniform(count, 0, 255);  // Pixels, samples and quantized values.
    if (!reading_.thresholds.empty()) {
      std::vector<int64_t> numbers = uniform(count, 0, 3);
      for (int64_t& number : numbers) {
        const int64_t nudge = dice_.one_in(2) ? 0 : dice_.between(-1, 1);
        if (!dice_.one_in(4))
          number = checked_add(dice_.pick(reading_.thresholds), nudge).value_or(0);
      }
      return numbers;
    }
    if (reading_.is_mask && count > 1) return uniform(count, dice_.between(0, 1), 1);
    return uniform(count, 0, count > kMostSteering ? 99 : 4);
  }

  std::vector<int64_t> integers(const Array& array) {
    const size_t count = array.size();
    if (count == 0) return {};
    std::vector<int64_t> numbers;
    switch (choice_.integers) {
      case Integers::kAsRead:
        return as_read(count, byte_width(array.type));
      case Integers::kBits:
        return uniform(count, 0, 1);
      case Integers::kOnes:
        return uniform(count, 1, 1);
      case Integers::kSmall:
        return uniform(count, 0, 3);
      case Integers::kPositive:
        return uniform(count, 1, 5);
      case Integers::kEven:
        numbers = uniform(count, 1, 2);
        for (int64_t& number : numbers) number *= 2;
        return numbers;
      case Integers::kSigned:
        return uniform(count, -3, 3);
      case Integers::kBelow:
        return uniform(count, 0, extent_ - 1);
      case Integers::kLengths:  // A batch is as long as its longest row, which comes first.
        numbers = rising(count, std::max<int64_t>(extent_ - 1, 0), false, true);
        std::ranges::reverse(numbers);
        for (int64_t& number : numbers) ++number;
        return numbers;
      case Integers::kParts:
        return parts(count, extent_);
      case Integers::kOffsets:
        return rising(count, extent_, dice_.one_in(2), false);
      case Integers::kBounds:
        return rising(count, extent_, true, true);
      case Integers::kFactors:
        return factors(count, array.shape.empty() ? 1 : static_cast<size_t>(array.shape.back()));
    }
    return numbers;
  }

  const Input& input_;
  const Choice& choice_;
  const Hints& hints_;
  Dice dice_;
  Reading reading_;
  int64_t extent_;
};

}  // namespace

Values draw(const InputSpace& space, const Recipe& recipe, const Hints& hints) {
  Extents extents;
  for (size_t i = 0; i < space.inputs.size(); ++i) {
    if (space.inputs[i].has_default) continue;
    const Extents shape = space.shape_of(recipe, i);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      // An extent that varies is the likelier one to be told in another input.
      extents.insert(extents.end(), space.inputs[i].axes[axis].fixed ? 1 : 4, shape[axis]);
    }
  }
  Values values;
  for (size_t i = 0; i < space.inputs.size(); ++i) {
    const Input& input = space.inputs[i];
    const Choice& choice = recipe.choices[i];
    if (input.value) {
      values[input.name] = Datum::of(*input.value);
    } else if (choice.is_given) {
      values[input.name] = Painter(input, choice, hints, extents).paint(space.shape_of(recipe, i));
    } else if (!input.has_default) {
      values[input.name] = {};
    }
  }
  return values;
}

}  // namespace cleave::verification
