#include "verify/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "arrays/numbers.h"
#include "base/text.h"
#include "facts/inference.h"

namespace cleave::verification {
namespace {

/// Short tensors of these types tend to steer a model, so their contents are worth showing.
std::string steering_contents(const Array& array) {
  using enum ElementType;
  const bool steers = array.type == kInt64 || array.type == kInt32 || array.type == kBool;
  if (!steers || array.size() == 0 || array.size() > 4) return "";
  std::vector<std::string> texts(array.size());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = number_text(array.type, array.element(i));
  return fmt::format(" = {}", fmt::join(texts, " "));
}

std::string element_shapes(const Datum& list) {
  constexpr size_t kMostShown = 5;
  std::string text;
  for (size_t i = 0; i < std::min(list.items.size(), kMostShown); ++i) {
    text += (i == 0 ? ": " : " ") + list_text(list.items[i].shape);
  }
  return list.items.size() > kMostShown ? text + " ..." : text;
}

}  // namespace

Datum Datum::of(Array tensor) {
  Datum datum{Kind::kTensor};
  datum.items.push_back(std::move(tensor));
  return datum;
}

std::string describe(const Datum& datum) {
  if (datum.kind == Datum::Kind::kAbsent) return "nothing";
  if (datum.kind == Datum::Kind::kList) return fmt::format("a list of {}", datum.items.size());
  return fmt::format("{} {}", name_of(datum.items[0].type), list_text(datum.items[0].shape));
}

std::string describe(const Values& values) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> parts;
  for (const auto& [name, datum] : values) {
    if (parts.size() == kMostShown) {
      parts.push_back(fmt::format("and {} more", values.size() - kMostShown));
      break;
    }
    parts.push_back(datum.kind == Datum::Kind::kTensor
                        ? fmt::format("{} {}{}", name, list_text(datum.items[0].shape),
                                      steering_contents(datum.items[0]))
                        : fmt::format("{} ({}{})", name, describe(datum), element_shapes(datum)));
  }
  return parts.empty() ? "no inputs" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string dimension_name(const std::string& input, size_t axis, const StoredDim& dim) {
  return facts::is_placeholder(dim.name) ? fmt::format("{}[{}]", input, axis) : dim.name;
}

}  // namespace cleave::verification
