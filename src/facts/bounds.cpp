#include "facts/bounds.h"

#include <ranges>

namespace cleave::facts {
namespace {

using Op = Dims::Symbol::Op;

/// Replaces the symbols of `slack` with their worst cases, newest first, until its sign shows.
bool is_nonnegative(Dims& dims, Dim slack, int& budget) {
  if (dims.is_nonnegative(slack)) return true;
  const std::vector<Dims::Summand> summands = dims.summands(slack);
  for (const Dims::Summand& summand : std::views::reverse(summands)) {
    if (--budget < 0) return false;
    const Dims::Symbol symbol = dims.symbol(summand.symbol);
    const int64_t factor = summand.factor;
    const Dim rest = dims.sub(slack, dims.mul(dims.of_symbol(summand.symbol), factor));
    const auto holds_for = [&](std::optional<Dim> stand_in) {
      return stand_in && is_nonnegative(dims, dims.add(rest, dims.mul(*stand_in, factor)), budget);
    };
    if (symbol.op == Op::kMin || symbol.op == Op::kMax) {
      const bool either_will_do = (symbol.op == Op::kMin) == (factor < 0);
      if (either_will_do ? holds_for(symbol.left) || holds_for(symbol.right)
                         : holds_for(symbol.left) && holds_for(symbol.right)) {
        return true;
      }
    } else if (factor < 0 && symbol.op == Op::kDiv) {
      // c * (n / c) is at most n.
      const int64_t divisor = symbol.right.constant().value_or(0);
      if (divisor > 0 && factor % divisor == 0 && dims.is_nonnegative(symbol.left) &&
          is_nonnegative(dims, dims.add(rest, dims.mul(symbol.left, factor / divisor)), budget)) {
        return true;
      }
    } else if (factor < 0 && (holds_for(symbol.limit) || holds_for(symbol.cap))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_at_most(Dims& dims, Dim a, Dim b) {
  if (a.sum == b.sum) return a.offset <= b.offset;
  int budget = 64;
  return is_nonnegative(dims, dims.sub(b, a), budget);
}

}  // namespace cleave::facts
