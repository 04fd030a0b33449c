#include "lower/pieces.h"

#include <algorithm>
#include <numeric>

#include "lower/ops.h"

namespace cleave::lower {
namespace {

std::vector<Value*> one_split(Builder& b, Value* tensor, int64_t axis,
                              const std::vector<int64_t>& sizes) {
  if (b.opset() < since::kSplitSizesAsInput) {
    return b.op_with_outputs("Split", {tensor}, {{"axis", axis}, {"split", sizes}}, sizes.size());
  }
  return b.op_with_outputs("Split", {tensor, list_constant(b, sizes)}, {{"axis", axis}},
                           sizes.size());
}

/// Splits into as many groups as one node may give, then splits each group.
std::vector<Value*> split_tree(Builder& b, Value* tensor, int64_t axis,
                               std::span<const int64_t> sizes) {
  if (sizes.size() == 1) return {tensor};
  const size_t fan = b.target().max_split_outputs;
  size_t group_size = 1;
  while ((sizes.size() - 1) / group_size >= fan) group_size *= fan;
  std::vector<std::span<const int64_t>> groups;
  std::vector<int64_t> totals;
  for (size_t first = 0; first < sizes.size(); first += group_size) {
    groups.push_back(sizes.subspan(first, std::min(group_size, sizes.size() - first)));
    totals.push_back(std::reduce(groups.back().begin(), groups.back().end()));
  }
  const std::vector<Value*> parts = one_split(b, tensor, axis, totals);
  std::vector<Value*> pieces;
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::vector<Value*> inner = split_tree(b, parts[i], axis, groups[i]);
    pieces.insert(pieces.end(), inner.begin(), inner.end());
  }
  return pieces;
}

}  // namespace

bool accepts_split(const Target& target, const std::vector<int64_t>& sizes) {
  return sizes.size() <= target.max_split_outputs &&
         (sizes.size() > 1 || target.one_output_split) &&
         (target.empty_pieces || std::ranges::count(sizes, 0) == 0);
}

std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis,
                               const std::vector<int64_t>& sizes) {
  if (sizes.empty()) return {};
  if (b.target().empty_pieces || sizes.size() == 1) return split_tree(b, tensor, axis, sizes);
  std::vector<int64_t> filled = sizes;
  std::erase(filled, 0);
  const std::vector<Value*> others =
      filled.empty() ? std::vector<Value*>{} : split_tree(b, tensor, axis, filled);
  auto next = others.begin();
  std::vector<Value*> pieces;
  pieces.reserve(sizes.size());
  for (const int64_t size : sizes)
    pieces.push_back(size == 0 ? slice(b, tensor, axis, 0, 0) : *next++);
  return pieces;
}

std::vector<Value*> split_into(Builder& b, Value* tensor, int64_t axis, Value* sizes,
                               size_t count) {
  if (count <= 1) return std::vector<Value*>(count, tensor);
  const Target& target = b.target();
  if (b.opset() >= since::kSplitSizesAsInput && target.runtime_sizes &&
      count <= target.max_split_outputs) {
    return b.op_with_outputs("Split", {tensor, sizes}, {{"axis", axis}}, count);
  }
  std::vector<Value*> pieces;
  Value* start = list_constant(b, {0});
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
    Value* end = add(b, start, gather(b, sizes, i));
    pieces.push_back(slice(b, tensor, axis, start, end));
    start = end;
  }
  return pieces;
}

}  // namespace cleave::lower
