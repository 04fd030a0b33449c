#include "facts/dims.h"

#include <algorithm>

#include "base/checked.h"

namespace cleave::facts {
namespace {

using Op = Dims::Symbol::Op;

// These keep every operation constant in time, however long a model's arithmetic runs on.
constexpr size_t kMostSummands = 8;
constexpr int kDeepestProduct = 4;
constexpr int kMostSteps = 64;

}  // namespace

Dim Dims::intern(int64_t offset, const std::vector<Summand>& summands) {
  const auto [entry, is_new] = sum_indices_.try_emplace(summands, sums_.size());
  if (is_new) sums_.push_back(summands);
  Dim dim(offset);
  dim.sum = entry->second;
  return dim;
}

Dim Dims::make(Symbol symbol) {
  symbols_.push_back(std::move(symbol));
  return of_symbol(static_cast<uint32_t>(symbols_.size() - 1));
}

Dim Dims::extent(Level level, std::optional<Dim> limit, std::optional<Dim> cap) {
  return make({.level = level, .limit = limit, .cap = cap});
}

Dim Dims::integer(Level level) { return make({.level = level, .is_nonnegative = false}); }

Dim Dims::named(const std::string& name) { return make({.name = name}); }

void Dims::set_limit(Dim opaque, Dim limit) { symbols_[sums_[opaque.sum][0].symbol].limit = limit; }

Dim Dims::combine(Op op, Dim a, Dim b, bool is_nonnegative) {
  if (op != Op::kDiv && b < a) std::swap(a, b);
  const auto [entry, is_new] = combinations_.try_emplace({op, a, b});
  if (is_new) entry->second = make({op, a, b, std::max(level(a), level(b)), is_nonnegative});
  return entry->second;
}

const Dims::Symbol* Dims::as_symbol(Dim dim) const {
  const std::vector<Summand>& sum = sums_[dim.sum];
  const bool is_symbol = dim.offset == 0 && sum.size() == 1 && sum[0].factor == 1;
  return is_symbol ? &symbols_[sum[0].symbol] : nullptr;
}

std::string Dims::name_of(Dim dim) const {
  const Symbol* symbol = as_symbol(dim);
  return symbol ? symbol->name : "";
}

std::set<std::string> Dims::deciding_names(Dim dim) const {
  std::set<std::string> names;
  std::vector<Dim> pending{dim};
  for (size_t next = 0; next < pending.size(); ++next) {
    for (const Summand& summand : sums_[pending[next].sum]) {
      const Symbol& symbol = symbols_[summand.symbol];
      if (next >= kMostSteps || (symbol.op == Op::kOpaque && symbol.name.empty())) return {};
      if (symbol.op == Op::kOpaque) {
        names.insert(symbol.name);
      } else {
        pending.insert(pending.end(), {symbol.left, symbol.right});
      }
    }
  }
  return names;
}

Dim Dims::add(Dim a, Dim b) {
  const Level both = std::max(level(a), level(b));
  const std::optional<int64_t> offset = checked_add(a.offset, b.offset);
  if (!offset) return integer(both);
  std::vector<Summand> sum = sums_[a.sum];
  for (const Summand& summand : sums_[b.sum]) {
    const auto at = std::ranges::lower_bound(sum, summand.symbol, {}, &Summand::symbol);
    if (at == sum.end() || at->symbol != summand.symbol) {
      sum.insert(at, summand);
    } else if (const std::optional<int64_t> factor = checked_add(at->factor, summand.factor)) {
      at->factor = *factor;
    } else {
      return integer(both);
    }
  }
  std::erase_if(sum, [](const Summand& summand) { return summand.factor == 0; });
  if (sum.size() <= kMostSummands) return intern(*offset, sum);
  return is_nonnegative(a) && is_nonnegative(b) ? extent(both) : integer(both);
}

Dim Dims::mul(Dim a, Dim b) {
  if (a.constant()) std::swap(a, b);
  if (!b.constant()) return combine(Op::kMul, a, b, is_nonnegative(a) && is_nonnegative(b));
  if (b == 0) return 0;
  std::vector<Summand> sum = sums_[a.sum];
  for (Summand& summand : sum) {
    const std::optional<int64_t> factor = checked_mul(summand.factor, b.offset);
    if (!factor) return integer(level(a));
    summand.factor = *factor;
  }
  const std::optional<int64_t> offset = checked_mul(a.offset, b.offset);
  return offset ? intern(*offset, sum) : integer(level(a));
}

Dim Dims::div(Dim a, Dim b) {
  if (b == -1) return mul(a, -1);
  if (b.constant() && b != 0) {
    if (a.constant()) return a.offset / b.offset;
    std::vector<Summand> sum = sums_[a.sum];
    // What the offset leaves over is dropped, if nothing is negative.
    bool is_exact = a.offset % b.offset == 0 || is_nonnegative(a);
    for (Summand& summand : sum) {
      is_exact = is_exact && summand.factor % b.offset == 0;
      summand.factor /= b.offset;
    }
    if (is_exact) return intern(a.offset / b.offset, sum);
  }
  return combine(Op::kDiv, a, b, is_nonnegative(a) && is_nonnegative(b));
}

Dim Dims::min(Dim a, Dim b) {
  if (less(b, a) == false) return a;
  if (less(a, b) == false) return b;
  return combine(Op::kMin, a, b, is_nonnegative(a) && is_nonnegative(b));
}

Dim Dims::max(Dim a, Dim b) {
  if (less(a, b) == false) return a;
  if (less(b, a) == false) return b;
  return combine(Op::kMax, a, b, is_nonnegative(a) || is_nonnegative(b));
}

Dim Dims::broadcast(Dim a, Dim b) {
  const auto absorbs = [&](Dim wide, Dim other) {
    if (wide == other || other == 1 || (wide.constant() && wide != 1)) return true;
    const Symbol* symbol = as_symbol(wide);
    return symbol && symbol->op == Op::kBroadcast &&
           (symbol->left == other || symbol->right == other);
  };
  if (absorbs(a, b)) return a;
  return absorbs(b, a) ? b : combine(Op::kBroadcast, a, b, true);
}

Dim Dims::product(std::span<const Dim> factors) {
  Dim result = 1;
  for (const Dim factor : factors) result = mul(result, factor);
  return result;
}

void Dims::split_factors(Dim dim, Dim& scale, std::vector<Dim>& factors, int depth) {
  const std::vector<Summand> sum = sums_[dim.sum];
  if (sum.empty()) {
    scale = mul(scale, dim);
  } else if (dim.offset != 0 || sum.size() > 1) {
    factors.push_back(dim);
  } else {
    scale = mul(scale, sum[0].factor);
    const Symbol only = symbols_[sum[0].symbol];
    if (only.op != Op::kMul || depth == kDeepestProduct) {
      return factors.push_back(of_symbol(sum[0].symbol));
    }
    split_factors(only.left, scale, factors, depth + 1);
    split_factors(only.right, scale, factors, depth + 1);
  }
}

std::vector<Dim> Dims::factors(Dim dim) {
  Dim scale = 1;
  std::vector<Dim> all;
  split_factors(dim, scale, all, 0);
  if (!scale.constant()) return {1, dim};
  all.insert(all.begin(), scale);
  return all;
}

Dim Dims::exact_quotient(std::span<const Dim> dividend, std::span<const Dim> divisor) {
  Dim above = 1;
  Dim below = 1;
  std::vector<Dim> factors;
  std::vector<Dim> divisors;
  for (const Dim dim : dividend) split_factors(dim, above, factors, 0);
  for (const Dim dim : divisor) split_factors(dim, below, divisors, 0);
  for (const Dim dim : divisors) {
    const auto match = std::ranges::find(factors, dim);
    if (match == factors.end()) {
      below = mul(below, dim);
    } else {
      factors.erase(match);
    }
  }
  return div(mul(above, product(factors)), below);
}

Level Dims::level(Dim dim) const {
  Level highest = 0;
  for (const Summand& summand : sums_[dim.sum]) {
    highest = std::max(highest, symbols_[summand.symbol].level);
  }
  return highest;
}

Level Dims::level(std::span<const Dim> dims) const {
  Level highest = 0;
  for (const Dim dim : dims) highest = std::max(highest, level(dim));
  return highest;
}

bool Dims::is_nonnegative(Dim dim) const {
  return dim.offset >= 0 && std::ranges::all_of(sums_[dim.sum], [&](const Summand& summand) {
           return summand.factor > 0 && symbols_[summand.symbol].is_nonnegative;
         });
}

std::optional<bool> Dims::less(Dim a, Dim b) {
  if (a.sum == b.sum) return a.offset < b.offset;
  if (is_positive(sub(b, a))) return true;
  if (is_nonnegative(sub(a, b))) return false;
  return std::nullopt;
}

std::optional<bool> Dims::equal(Dim a, Dim b) {
  if (a == b) return true;
  if (less(a, b) == true || less(b, a) == true) return false;
  return std::nullopt;
}

std::optional<Dim> Dims::bound(Dim dim, Level loop) {
  int budget = kMostSteps;
  return bound(dim, loop, budget);
}

std::optional<Dim> Dims::bound(Dim dim, Level loop, int& budget) {
  if (level(dim) < loop) return dim;
  for (const Summand& summand : summands(dim)) {
    const Symbol varying = symbols_[summand.symbol];
    if (varying.level < loop || summand.factor < 0 || --budget < 0) continue;
    const Dim rest = sub(dim, mul(of_symbol(summand.symbol), summand.factor));
    const auto replaced_by = [&](Dim limit) {
      return bound(add(rest, mul(limit, summand.factor)), loop, budget);
    };
    if (varying.op != Op::kMin) {
      const std::optional<Dim> limit = bound(varying, loop, budget);
      return limit ? replaced_by(*limit) : std::nullopt;
    }
    // Each side goes in whole, so that min(i + 3, n) - i cancels to 3.
    const std::optional<Dim> left = replaced_by(varying.left);
    const std::optional<Dim> right = replaced_by(varying.right);
    if (left && right) return min(*left, *right);
    return left ? left : right;
  }
  return std::nullopt;
}

std::optional<Dim> Dims::bound(const Symbol& symbol, Level loop, int& budget) {
  if (symbol.op == Op::kOpaque) {
    const std::optional<Dim> limit =
        symbol.limit ? bound(*symbol.limit, loop, budget) : symbol.limit;
    const std::optional<Dim> cap = symbol.cap ? bound(*symbol.cap, loop, budget) : symbol.cap;
    return limit && cap ? min(*limit, *cap) : limit;
  }
  const std::optional<Dim> left = bound(symbol.left, loop, budget);
  const std::optional<Dim> right = bound(symbol.right, loop, budget);
  if (!left || !right) return std::nullopt;
  if (symbol.op == Op::kMul) {
    return symbol.is_nonnegative ? std::optional(mul(*left, *right)) : std::nullopt;
  }
  if (symbol.op == Op::kDiv) {
    return symbol.right.constant() > 0 ? std::optional(div(*left, *right)) : std::nullopt;
  }
  return max(*left, *right);
}

}  // namespace cleave::facts
