#include "verify/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "arrays/numbers.h"
#include "base/text.h"
#include "verify/flat_lists.h"

namespace cleave::verification {
namespace {

std::string contrast(const std::string& subject, const std::string& first,
                     const std::string& second) {
  return fmt::format("{} is {} in the first model and {} in the second", subject, first, second);
}

/// A tolerance, as it applies to the elements of one tensor.
class Margin {
 public:
  Margin(const Tolerance& tolerance, FloatFormat format, const Array& expected)
      : tolerance_(tolerance), format_(format) {
    if (tolerance.of_typical == 0 && tolerance.of_largest == 0) return;
    std::vector<double> magnitudes;
    for (size_t i = 0, size = expected.size(); i < size; ++i) {
      const double magnitude = std::abs(float_value(format, expected.element(i)));
      if (std::isnormal(magnitude)) magnitudes.push_back(magnitude);
    }
    if (magnitudes.empty()) return;
    const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
    std::ranges::nth_element(magnitudes, middle);
    median_ = *middle;
    largest_ = *std::max_element(middle, magnitudes.end());
  }

  bool allows(std::string_view expected, std::string_view actual) const {
    const std::complex<double> first = float_value(format_, expected);
    const std::complex<double> second = float_value(format_, actual);
    const double magnitude = std::abs(first);
    if (std::isnan(magnitude)) return std::isnan(std::abs(second));
    const double margin = tolerance_.absolute + tolerance_.of_value * magnitude +
                          tolerance_.of_typical * std::max(magnitude, median_) +
                          tolerance_.of_largest * largest_;
    return first == second || (std::isfinite(magnitude) && std::abs(first - second) <= margin);
  }

 private:
  Tolerance tolerance_;
  FloatFormat format_;
  double median_ = 0;
  double largest_ = 0;
};

std::vector<int64_t> coordinates(size_t index, std::vector<int64_t> shape) {
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    const auto step = static_cast<size_t>(*extent);
    *extent = static_cast<int64_t>(index % step);
    index /= step;
  }
  return shape;
}

std::optional<Difference> compare(const std::string& subject, const Array& first,
                                  const Array& second, const Tolerance& tolerance) {
  if (first.type != second.type || first.shape != second.shape) {
    return {{contrast(subject, describe(Datum::of({first.type, first.shape})),
                      describe(Datum::of({second.type, second.shape})))}};
  }
  if (first.bytes == second.bytes && first.strings == second.strings) return std::nullopt;
  if (byte_width(first.type) == 0 && first.type != ElementType::kString) {
    const auto as_bytes = [](const Array& packed) {
      return Array{ElementType::kUint8, {std::ssize(packed.bytes)}, packed.bytes};
    };
    return compare(subject + ", as packed bytes,", as_bytes(first), as_bytes(second), tolerance);
  }
  const std::optional<FloatFormat> format = float_format(first.type);
  std::optional<Margin> margin;
  if (format && tolerance != Tolerance{}) margin.emplace(tolerance, *format, first);
  for (size_t i = 0, size = first.size(); i < size; ++i) {
    const std::string_view a = first.element(i);
    const std::string_view b = second.element(i);
    if (a == b || (margin && margin->allows(a, b))) continue;
    const std::string text = number_text(first.type, a);
    const std::string other_text = number_text(first.type, b);
    return {{contrast(fmt::format("{} at {}", subject, list_text(coordinates(i, first.shape))),
                      text, text == other_text ? text + " with other bits" : other_text),
             format.has_value()}};
  }
  return std::nullopt;
}

std::optional<Difference> compare(const std::string& name, const Datum& first, const Datum& second,
                                  const Tolerance& tolerance) {
  const std::string subject = fmt::format("output '{}'", name);
  if (first.kind != second.kind || first.items.size() != second.items.size()) {
    return {{contrast(subject, describe(first), describe(second))}};
  }
  for (size_t i = 0; i < first.items.size(); ++i) {
    const std::string part =
        first.kind == Datum::Kind::kList ? fmt::format("element {} of {}", i, subject) : subject;
    if (auto difference = compare(part, first.items[i], second.items[i], tolerance)) {
      return difference;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Difference> compare(const Values& expected, Values actual, const Tolerance& tolerance) {
  std::vector<Difference> differences;
  for (const auto& [name, datum] : expected) {
    const Datum other = take_whole(actual, name).value_or(Datum{});
    if (auto found = compare(name, datum, other, tolerance))
      differences.push_back(*std::move(found));
  }
  return differences;
}

}  // namespace cleave::verification
