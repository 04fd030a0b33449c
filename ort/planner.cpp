#include "planner.h"

#include <fmt/format.h>

#include <numeric>

namespace cleave::ort {
namespace {

Result<std::vector<int64_t>> pieces_at(std::span<const int64_t> positions, int64_t length) {
  if (positions.empty()) {
    std::vector<int64_t> all(static_cast<size_t>(length));
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::vector<int64_t> pieces(positions.begin(), positions.end());
  for (int64_t& piece : pieces) {
    if (piece < -length || piece >= length) {
      return Diagnostic{"ort.bad-position", fmt::format("SequenceAt reads position {}", piece),
                        fmt::format("the sequence has {} elements", length),
                        "check the position, and the extent of the axis that is split"};
    }
    if (piece < 0) piece += length;
  }
  return pieces;
}

Result<std::shared_ptr<const NodePlan>> plan_of(const Cut& cut, ElementType type,
                                                std::span<const int64_t> shape,
                                                std::span<const int64_t> positions) {
  const Result<std::vector<int64_t>> pieces = pieces_at(positions, cut.pieces.count());
  if (!pieces) return pieces.error();
  const Result<Layout> layout = layout_of(cut, shape, static_cast<int64_t>(byte_width(type)));
  if (!layout) return layout.error();
  NodePlan plan{.first_shape = cut.piece_shape(shape, pieces->front()),
                .kept_axis = cut.keeps_axis ? std::optional(cut.axis) : std::nullopt,
                .copier = cpu::Copier(*layout, *pieces)};
  plan.sizes.reserve(pieces->size());
  for (const int64_t piece : *pieces) {
    plan.sizes.push_back(cut.pieces.size(piece));
    plan.bytes += layout->piece_bytes(piece);
  }
  return std::make_shared<const NodePlan>(std::move(plan));
}

}  // namespace

Result<std::shared_ptr<const NodePlan>> Planner::plan(ElementType type,
                                                      std::span<const int64_t> shape,
                                                      const std::optional<SplitArgument>& sizes,
                                                      std::span<const int64_t> positions) const {
  const int64_t sizes_rank[] = {sizes ? static_cast<int64_t>(sizes->rank) : 0};
  const cpu::RecentPlans<const NodePlan>::Key key = {
      shape, sizes_rank, sizes ? *sizes->values : std::span<const int64_t>{}, positions};
  if (const std::lock_guard lock(mutex_); auto known = recent_.find(key)) return known;

  const Result<Cut> cut = operator_.resolve(shape, sizes);
  if (!cut) return cut.error();
  Result<std::shared_ptr<const NodePlan>> made = plan_of(*cut, type, shape, positions);
  if (!made) return made;
  const std::lock_guard lock(mutex_);
  recent_.keep(key, *made, std::ssize((*made)->sizes));
  return made;
}

}  // namespace cleave::ort
