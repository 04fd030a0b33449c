#include "verify/compare.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "verify/numbers.h"

namespace cleave::verification {
namespace {

std::string contrast(const std::string& subject, const std::string& first,
                     const std::string& second) {
  return fmt::format("{} is {} in the first model and {} in the second", subject, first, second);
}

bool is_close(std::complex<double> first, std::complex<double> second,
              const VerifyOptions& options) {
  if (options.atol == 0 && options.rtol == 0) return false;
  if (std::isnan(std::abs(first))) return std::isnan(std::abs(second));
  return first == second ||
         (std::isfinite(std::abs(first)) &&
          std::abs(first - second) <= options.atol + options.rtol * std::abs(first));
}

std::vector<int64_t> coordinates(size_t index, std::vector<int64_t> shape) {
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    const auto step = static_cast<size_t>(*extent);
    *extent = static_cast<int64_t>(index % step);
    index /= step;
  }
  return shape;
}

std::optional<Difference> compare(const std::string& subject, const Array& first,
                                  const Array& second, const VerifyOptions& options) {
  if (first.type != second.type || first.shape != second.shape) {
    return {{contrast(subject, describe(Datum::of({first.type, first.shape})),
                      describe(Datum::of({second.type, second.shape})))}};
  }
  if (first.bytes == second.bytes && first.strings == second.strings) return std::nullopt;
  if (byte_width(first.type) == 0 && first.type != ElementType::kString) {
    const auto as_bytes = [](const Array& packed) {
      return Array{ElementType::kUint8, {std::ssize(packed.bytes)}, packed.bytes};
    };
    return compare(subject + ", as packed bytes,", as_bytes(first), as_bytes(second), options);
  }
  const std::optional<FloatFormat> format = float_format(first.type);
  for (size_t i = 0, size = first.size(); i < size; ++i) {
    const std::string_view a = first.element(i);
    const std::string_view b = second.element(i);
    if (a == b) continue;
    if (format && is_close(float_value(*format, a), float_value(*format, b), options)) continue;
    const std::string text = number_text(first.type, a);
    const std::string other_text = number_text(first.type, b);
    return {{contrast(fmt::format("{} at {}", subject, list_text(coordinates(i, first.shape))),
                      text, text == other_text ? text + " with other bits" : other_text),
             format.has_value()}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Difference> compare(const std::string& name, const Datum& first, const Datum& second,
                                  const VerifyOptions& options) {
  const std::string subject = fmt::format("output '{}'", name);
  if (first.kind != second.kind || first.items.size() != second.items.size()) {
    return {{contrast(subject, describe(first), describe(second))}};
  }
  for (size_t i = 0; i < first.items.size(); ++i) {
    const std::string part =
        first.kind == Datum::Kind::kList ? fmt::format("element {} of {}", i, subject) : subject;
    if (auto difference = compare(part, first.items[i], second.items[i], options)) {
      return difference;
    }
  }
  return std::nullopt;
}

}  // namespace cleave::verification
