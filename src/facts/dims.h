// Symbolic integers: extents, and the small values that models compute from them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace cleave::facts {

/// A constant plus a sum of symbols. Equal Dims are equal at run time; unequal ones may be too.
struct Dim {
  Dim(int64_t value = 0) : offset(value) {}

  int64_t offset;
  uint32_t sum = 0;  ///< An index into its Dims; 0 is the empty sum.

  std::optional<int64_t> constant() const {
    return sum == 0 ? std::optional(offset) : std::nullopt;
  }
  auto operator<=>(const Dim&) const = default;
};

using Shape = std::vector<Dim>;

/// The depth of the innermost loop whose trips can change something; 0 if no loop's can.
using Level = int;

/// Makes and compares Dims. A question that it cannot decide gets no answer.
class Dims {
 public:
  struct Symbol {
    enum class Op { kOpaque, kMul, kDiv, kMin, kMax, kBroadcast };

    Op op = Op::kOpaque;
    Dim left{};
    Dim right{};
    Level level = 0;
    bool is_nonnegative = true;
    /// A limit in proportion to the work that gives the value, so that padding up to it is cheap.
    std::optional<Dim> limit{};
    std::optional<Dim> cap{};  ///< A limit that may be far too high; it only ever trims `limit`.
    std::string name{};        ///< The input dimension that it stands for, if any.
  };
  struct Summand {
    uint32_t symbol;
    int64_t factor;
    auto operator<=>(const Summand&) const = default;
  };

  Dim extent(Level level, std::optional<Dim> limit = {}, std::optional<Dim> cap = {});
  /// Unlike an extent, it may be negative.
  Dim integer(Level level);
  /// An input's extent. The name is for people: runtimes let two of one name differ.
  Dim named(const std::string& name);
  /// Requires a Dim from `extent`.
  void set_limit(Dim opaque, Dim limit);

  Dim add(Dim a, Dim b);
  Dim sub(Dim a, Dim b) { return add(a, mul(b, -1)); }
  Dim mul(Dim a, Dim b);
  /// Rounds toward zero, as ONNX's Div does.
  Dim div(Dim a, Dim b);
  Dim min(Dim a, Dim b);
  Dim max(Dim a, Dim b);
  Dim broadcast(Dim a, Dim b);
  Dim product(std::span<const Dim> factors);
  /// Requires a >= 0 and b > 0 in every run.
  Dim ceil_div(Dim a, Dim b) { return div(add(a, sub(b, 1)), b); }
  /// Dims whose product it is. The first is the only constant.
  std::vector<Dim> factors(Dim dim);
  /// The quotient of two products, where the divisor is known to go in evenly and not to be zero.
  Dim exact_quotient(std::span<const Dim> dividend, std::span<const Dim> divisor);

  Level level(Dim dim) const;
  Level level(std::span<const Dim> dims) const;
  bool is_nonnegative(Dim dim) const;
  bool is_positive(Dim dim) const { return dim.offset > 0 && is_nonnegative(dim); }
  std::optional<bool> less(Dim a, Dim b);
  std::optional<bool> equal(Dim a, Dim b);
  /// A tight upper bound that is the same on every trip of the loop at `loop`.
  std::optional<Dim> bound(Dim dim, Level loop);

  std::vector<Summand> summands(Dim dim) const { return sums_[dim.sum]; }
  Symbol symbol(uint32_t index) const { return symbols_[index]; }
  Dim of_symbol(uint32_t index) { return intern(0, {{index, 1}}); }
  /// The input dimension that the Dim is, or "".
  std::string name_of(Dim dim) const;
  /// The input dimensions that decide the Dim; none if anything else has a say.
  std::set<std::string> deciding_names(Dim dim) const;

 private:
  Dim intern(int64_t offset, const std::vector<Summand>& summands);
  Dim make(Symbol symbol);
  Dim combine(Symbol::Op op, Dim a, Dim b, bool is_nonnegative);
  /// The symbol that the Dim is, if it is exactly one.
  const Symbol* as_symbol(Dim dim) const;
  void split_factors(Dim dim, Dim& scale, std::vector<Dim>& factors, int depth);
  std::optional<Dim> bound(Dim dim, Level loop, int& budget);
  std::optional<Dim> bound(const Symbol& symbol, Level loop, int& budget);

  std::vector<Symbol> symbols_;
  std::vector<std::vector<Summand>> sums_{{}};
  std::map<std::vector<Summand>, uint32_t> sum_indices_{{{}, 0}};
  std::map<std::tuple<Symbol::Op, Dim, Dim>, Dim> combinations_;
};

}  // namespace cleave::facts
