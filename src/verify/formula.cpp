#include "verify/formula.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/checked.h"

namespace cleave::verification {
namespace {

using Number = std::optional<int64_t>;

constexpr size_t kLongestFormula = 256;

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class Parser {
 public:
  Parser(std::string_view text, const Sizes& sizes) : rest_(text), sizes_(sizes) {}

  Number whole() {
    const Number value = sum();
    return rest_.empty() ? value : std::nullopt;
  }

 private:
  bool take(std::string_view sign) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  Number sum() {
    Number total = product();
    while (total) {
      const bool adds = take("+");
      if (!adds && !take("-")) break;
      Number term = product();
      if (term) term = checked_mul(*term, adds ? 1 : -1);
      total = term ? checked_add(*total, *term) : term;
    }
    return total;
  }

  Number product() {
    Number total = atom();
    while (total) {
      const bool multiplies = take("*");
      if (!multiplies && !take("//") && !take("/")) break;
      const Number factor = atom();
      if (!factor || (!multiplies && *factor <= 0)) return std::nullopt;
      total = multiplies ? checked_mul(*total, *factor) : *total / *factor;
    }
    return total;
  }

  Number atom() {
    if (take("(")) {
      const Number inner = sum();
      return take(")") ? inner : std::nullopt;
    }
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    rest_.remove_prefix(word.size());
    if (const auto found = sizes_.find(word); found != sizes_.end()) return found->second;
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && *end == '\0' ? Number(number) : std::nullopt;
  }

  std::string_view rest_;
  const Sizes& sizes_;
};

}  // namespace

std::optional<int64_t> evaluate_formula(std::string_view name, const Sizes& sizes) {
  if (name.size() > kLongestFormula || std::ranges::all_of(name, is_in_word)) return std::nullopt;
  return Parser(name, sizes).whole();
}

}  // namespace cleave::verification
