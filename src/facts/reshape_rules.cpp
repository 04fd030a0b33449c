// Operators that give the same elements another shape.
#include <algorithm>
#include <cstdint>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

/// Which entries of a Reshape's target can be 0 in a run that completes, and so copy an extent of
/// the input that is not 0. It tries each way for the symbols involved to be 0 or not, and rules
/// out those in which only one of the input and the output is empty.
class ZeroCases {
 public:
  ZeroCases(Dims& dims, const Shape& input, const Shape& target, bool has_free_entry)
      : can_copy_(target.size()) {
    const std::vector<Mask> from = masks_of(dims, input);
    const std::vector<Mask> to = masks_of(dims, target);
    if (symbols_.size() > kMostSymbols) {
      can_copy_.flip();
      return;
    }
    for (Mask zeros = kAlways; zeros < Mask{2} << symbols_.size(); zeros += 2) {
      const auto is_zero = [&](Mask mask) { return (mask & zeros) != 0; };
      const auto copies = [&](size_t i) {
        return i < from.size() && is_zero(to[i]) && !is_zero(from[i]);
      };
      bool has_zero = false;
      for (size_t i = 0; i < to.size(); ++i) has_zero = has_zero || (is_zero(to[i]) && !copies(i));
      const bool is_empty = std::ranges::any_of(from, is_zero);
      if (has_zero ? !is_empty : is_empty && !has_free_entry) continue;
      for (size_t i = 0; i < to.size(); ++i) can_copy_[i] = can_copy_[i] || copies(i);
    }
  }

  bool can_copy(size_t entry) const { return can_copy_[entry]; }

 private:
  /// A bit for each symbol that makes an extent 0 by being 0.
  using Mask = uint32_t;
  static constexpr Mask kAlways = 1;
  static constexpr size_t kMostSymbols = 6;

  std::vector<Mask> masks_of(Dims& dims, const Shape& shape) {
    std::vector<Mask> masks;
    for (const Dim dim : shape) {
      Mask& mask = masks.emplace_back(dim == 0 ? kAlways : 0);
      for (const Dim factor : dims.factors(dim)) {
        if (factor.constant() || dims.is_positive(factor)) continue;
        const auto index =
            static_cast<size_t>(std::ranges::find(symbols_, factor) - symbols_.begin());
        if (index == symbols_.size()) symbols_.push_back(factor);
        mask |= Mask{2} << std::min(index, kMostSymbols);
      }
    }
    return masks;
  }

  std::vector<Dim> symbols_;
  std::vector<bool> can_copy_;
};

/// Whether an entry of a target is surely not negative.
bool is_extent(Site& site, Dim entry) {
  const auto is_plain = [&](Dim dim) {
    const std::optional<Shape>& input = site.in(0).shape;
    return site.dims.is_nonnegative(dim) || (input && std::ranges::count(*input, dim) > 0);
  };
  return is_plain(entry) || std::ranges::all_of(site.dims.factors(entry), is_plain);
}

/// `entry`, or `copied` where that is 0.
Dim entry_or_copy(Dims& dims, Dim entry, Dim copied) {
  const Level level = dims.level(Shape{entry, copied});
  if (level > 0) return dims.extent(level, dims.max(entry, copied));
  return dims.max(entry, dims.mul(copied, dims.max(dims.sub(1, entry), 0)));
}

/// Resolves the entries of a target that are 0, or may be. Returns those that stay in doubt.
std::vector<size_t> copy_extents(Site& site, Shape& target, bool has_free_entry) {
  const std::optional<Shape>& input = site.in(0).shape;
  std::vector<size_t> doubtful;
  for (size_t i = 0; i < target.size(); ++i) {
    if (target[i] == 0) {
      Site::require(!input || i < input->size());
      target[i] = input ? (*input)[i] : site.unknown();
    } else if (!target[i].constant() && !site.dims.is_positive(target[i])) {
      if (!input) target[i] = site.unknown();
      if (input && i < input->size() && target[i] != (*input)[i]) doubtful.push_back(i);
    }
  }
  if (doubtful.empty()) return {};
  const ZeroCases cases(site.dims, *input, target, has_free_entry);
  std::erase_if(doubtful, [&](size_t i) { return !cases.can_copy(i); });
  for (const size_t i : doubtful) target[i] = entry_or_copy(site.dims, target[i], (*input)[i]);
  return doubtful;
}

/// Load-time inference cancels the extents that a 0 copies, even unknown ones, and wants what is
/// left to divide.
void require_divisible(Site& site, const Shape& input, const Shape& target) {
  Dim above = 1;
  Dim below = 1;
  for (size_t i = 0; i < std::max(input.size(), target.size()); ++i) {
    if (i < target.size() && target[i] == 0) continue;
    if (i < input.size()) above = site.dims.mul(above, input[i]);
    if (i < target.size() && target[i] != -1) below = site.dims.mul(below, target[i]);
  }
  if (below.constant() > 0) Site::require_multiple(above, below.offset);
}

void reshape(Site& site) {
  Dims& dims = site.dims;
  const std::optional<Shape>& input = site.in(0).shape;
  site.require_rank(1, 1);
  site.out().shape = site.shape_in(1);
  site.out().contents = site.in(0).contents;
  if (!site.out().shape) return;
  Shape& shape = *site.out().shape;

  // The entries that are -1, or may be, stand as 1 until the others are settled.
  std::vector<size_t> open;
  std::optional<size_t> inferred;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (site.in(1).contents && is_extent(site, shape[i])) continue;
    Site::require(!shape[i].constant() || (shape[i] == -1 && !inferred));
    if (shape[i] == -1) inferred = i;
    open.push_back(i);
    shape[i] = 1;
  }
  std::vector<size_t> doubtful;
  if (site.integer("allowzero", 0) == 0) doubtful = copy_extents(site, shape, !open.empty());

  // One extent follows from the others, if they cannot be 0. Beside a -1 they may not be.
  for (const size_t i : open) shape[i] = site.unknown();
  open.insert(open.end(), doubtful.begin(), doubtful.end());
  if (input && (inferred || open.size() == 1)) {
    const size_t solved = inferred.value_or(open.front());
    Shape others = shape;
    others.erase(others.begin() + static_cast<ptrdiff_t>(solved));
    if (inferred) Site::require(dims.product(others) != 0);
    if (inferred || std::ranges::all_of(others, [&](Dim dim) { return dims.is_positive(dim); })) {
      shape[solved] = dims.exact_quotient(*input, others);
    }
  }
  if (input) site.same(dims.product(*input), dims.product(shape));
  if (input && inferred && site.in(1).contents && site.integer("allowzero", 0) == 0) {
    require_divisible(site, *input, *site.in(1).contents);
  }
}

void flatten(Site& site) {
  site.out().shape = site.unknown(2);
  if (!site.in(0).shape) return;
  const std::span<const Dim> input = *site.in(0).shape;
  const int64_t axis = site.integer("axis", 1);
  const size_t cut = axis == std::ssize(input) ? input.size() : site.axis(axis, input.size());
  site.out().shape = {site.dims.product(input.first(cut)), site.dims.product(input.subspan(cut))};
}

void squeeze(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  // To onnxruntime an empty list of axes means all, and to its inference none.
  if (axes && axes->empty() && (site.has(1) || site.node.find("axes"))) {
    site.load_check = LoadCheck::kMisjudges;
    return;
  }
  if (!axes || !site.in(0).shape) return;
  const Shape& input = *site.in(0).shape;
  std::vector<bool> is_dropped(input.size());
  for (const int64_t axis : *axes) is_dropped[site.axis(axis, input.size())] = true;
  Shape shape;
  for (size_t i = 0; i < input.size(); ++i) {
    if (axes->empty() && !input[i].constant()) return;
    if (is_dropped[i]) site.same(input[i], 1);
    if (!is_dropped[i] && !(axes->empty() && input[i] == 1)) shape.push_back(input[i]);
  }
  site.out().shape = shape;
  site.out().contents = site.in(0).contents;
}

void unsqueeze(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  if (!axes || !site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  std::vector<size_t> added;
  for (const int64_t axis : *axes) added.push_back(site.axis(axis, shape.size() + axes->size()));
  std::ranges::sort(added);
  Site::require(std::ranges::adjacent_find(added) == added.end());
  for (const size_t axis : added) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  site.out().shape = shape;
  site.out().contents = site.in(0).contents;
}

}  // namespace

void add_reshape_rules(RuleTable& table) {
  table.add({"Reshape"}, since(5), {reshape, {1}});
  table.add({"Flatten"}, since(1), {flatten});
  table.add({"Squeeze"}, since(1), {squeeze, {1}});
  table.add({"Unsqueeze"}, since(1), {unsqueeze, {1}});
  table.add_microsoft({"ExpandDims"}, {[](Site& site) {
                                         site.require_rank(1, 0);
                                         unsqueeze(site);
                                       },
                                       {1}});
}

}  // namespace cleave::facts
