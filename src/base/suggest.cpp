#include "base/suggest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace cleave {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view typed, const std::set<std::string>& choices) {
  if (choices.empty()) return "the model has none, so leave the option out";
  const auto distance = [&](const std::string& choice) {
    return std::ranges::is_permutation(typed, choice) ? 0 : edit_distance(typed, choice);
  };
  const std::string& closest = *std::ranges::min_element(choices, {}, distance);
  if (distance(closest) <= (typed.size() + 2) / 3 || closest.starts_with(typed)) {
    return fmt::format("did you mean '{}'?", closest);
  }
  return fmt::format("choose from {}", fmt::join(choices, ", "));
}

}  // namespace cleave
