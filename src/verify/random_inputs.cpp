#include "verify/random_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "base/checked.h"
#include "base/refusal.h"
#include "verify/flat_lists.h"
#include "verify/numbers.h"
#include "verify/sizes.h"

namespace cleave::verification {
namespace {

using enum ElementType;

constexpr size_t kFewestTrials = 3;
constexpr int kDrawsWhenSteered = 24;
constexpr int64_t kMostBytes = int64_t{1} << 32;

bool is_index(ElementType type) { return type == kInt64 || type == kInt32; }

/// Whether the input can decide which way the model goes, or whether it runs at all.
bool steers(const Port& port) {
  const StoredType& type = port.declaration->type;
  return !type.is_tensor() || !type.shape || is_index(type.element) || type.element == kBool;
}

/// One set of inputs. The first draws are those that most models accept; later ones roam.
class Draw {
 public:
  Draw(const Sizes& sizes, std::seed_seq& seed, int number)
      : sizes_(sizes), random_(seed), number_(number), length_(number == 0 ? 3 : between(1, 5)) {}

  Values make(const std::vector<Port>& ports, const std::vector<Port>& second_ports) {
    Values values;
    for (const Port& port : ports) {
      const StoredType& type = port.declaration->type;
      const std::optional<size_t> pinned =
          type.is_sequence ? pinned_length(second_ports, port.value->name) : 1;
      Datum& datum = values[port.value->name];
      if (type.is_optional && number_ % 3 == 2 && (!type.is_sequence || !pinned)) continue;
      datum.kind = type.is_sequence ? Datum::Kind::kList : Datum::Kind::kTensor;
      datum.items.resize(pinned.value_or(length_));
      for (Array& item : datum.items) item = blank_for(port);
    }
    for (auto& [name, datum] : values) {
      for (Array& item : datum.items) fill(item);
    }
    return values;
  }

 private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }

  Array blank_for(const Port& port) {
    const StoredType& type = port.declaration->type;
    std::vector<int64_t> shape(type.shape ? type.shape->size() : (number_ + 1) % 4);
    const bool is_ragged = type.is_sequence && number_ % 2 == 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (type.shape && (*type.shape)[axis].value >= 0) {
        shape[axis] = *(*type.shape)[axis].value;
      } else {
        shape[axis] = type.shape ? sizes_.at(dimension_name(port, axis)) : 6;
        if (is_ragged && axis == 0 && shape[axis] > 1) shape[axis] = between(1, shape[axis]);
      }
    }
    const auto width = static_cast<int64_t>(std::max<size_t>(byte_width(type.element), 1));
    if (type.element == kUndefined ||
        checked_product(shape).value_or(kMostBytes) >= kMostBytes / width) {
      throw Refusal({"inputs.cannot-draw",
                     fmt::format("no random value can be made for '{}'", port.value->name),
                     "its type is not declared, or it takes 4 GiB or more",
                     "give real inputs with --inputs"});
    }
    if (!is_index(type.element)) extents_.insert(extents_.end(), shape.begin(), shape.end());
    return Array::blank(type.element, std::move(shape));
  }

  /// Magnitudes from 1/4 to 2, which neither overflow nor blow up a divisor.
  uint64_t float_bits(FloatFormat format) {
    const int64_t sign = number_ % 4 == 1 ? 0 : between(0, 1);
    const int64_t top = (sign << format.exponent_bits) + format.bias() - between(0, 2);
    return (static_cast<uint64_t>(top) << format.fraction_bits) +
           (random_() >> (64 - format.fraction_bits));
  }

  /// Masks, counts, positions, tokens, or sizes that add up to some extent.
  std::vector<int64_t> indices(const Array& array) {
    const int64_t extent =
        extents_.empty() ? 4 : extents_[static_cast<size_t>(between(0, std::ssize(extents_) - 1))];
    const std::pair<int64_t, int64_t> ranges[] = {{0, 1}, {1, 3}, {0, extent}, {-2, 2}, {1, 100}};
    const int64_t style = number_ < 2 ? number_ : between(0, std::ssize(ranges) + 2);
    const bool adds_up = style >= std::ssize(ranges) && array.shape.size() == 1;
    const auto [low, high] = ranges[style < std::ssize(ranges) ? style : 2];
    std::vector<int64_t> values(array.size());
    for (int64_t& value : values) value = between(low, high);
    if (adds_up && !values.empty()) {
      values.back() = extent;
      std::ranges::sort(values);
      std::adjacent_difference(values.begin(), values.end(), values.begin());
    }
    return values;
  }

  void fill(Array& array) {
    for (std::string& text : array.strings) text = fmt::format("s{}", between(0, 999));
    const std::optional<FloatFormat> format = float_format(array.type);
    const std::vector<int64_t> chosen =
        is_index(array.type) ? indices(array) : std::vector<int64_t>{};
    const size_t width = format ? format->bytes() : std::max<size_t>(byte_width(array.type), 1);
    for (size_t i = 0; i < array.bytes.size() / width; ++i) {
      const uint64_t bits = format                ? float_bits(*format)
                            : !chosen.empty()     ? static_cast<uint64_t>(chosen[i])
                            : array.type == kBool ? random_() % 2
                                                  : random_() % 120;
      std::memcpy(array.bytes.data() + i * width, &bits, width);
    }
  }

  const Sizes& sizes_;
  std::mt19937_64 random_;
  int number_;
  int64_t length_;
  std::vector<int64_t> extents_;
};

}  // namespace

std::vector<Trial> random_trials(const onnx::Document& first, const Graph& second, uint64_t seed) {
  const std::vector<Port> ports = required_inputs(*first.model().graph);
  const std::vector<Sizes> sets = sizes_to_try(first, second);
  std::vector<Trial> trials;
  for (size_t i = 0; i < (ports.empty() ? 1 : std::max(sets.size(), kFewestTrials)); ++i) {
    const auto inputs = [=, &second, sizes = sets[i % sets.size()]](int draw) {
      std::seed_seq seeds{seed, seed >> 32, uint64_t{i}, static_cast<uint64_t>(draw)};
      return Draw(sizes, seeds, draw).make(ports, second.inputs);
    };
    trials.push_back({inputs, std::ranges::any_of(ports, steers) ? kDrawsWhenSteered : 1});
  }
  return trials;
}

}  // namespace cleave::verification
