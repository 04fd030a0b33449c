// One of several lists, picked at run time without control flow.
#include <fmt/format.h>

#include <algorithm>

#include "emit/ops.h"
#include "passes/control/speculation.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/forms/list_ops.h"
#include "passes/sequences/state.h"

namespace cleave::sequences {
namespace {

using Items = std::deque<Value*>;

/// Lists of one length are picked element by element.
List pick_each(Builder& b, const std::vector<Slots>& lists, Value* index, const Value& result) {
  std::vector<Value*> picked;
  for (size_t i = 0; i < lists[0].items->size(); ++i) {
    std::vector<Value*> candidates;
    candidates.reserve(lists.size());
    for (const Slots& list : lists) candidates.push_back((*list.items)[i]);
    picked.push_back(control::pick(b, candidates, index, result));
  }
  add_wear(lists[0], 1);
  return lists[0].with_items(b, picked);
}

/// Lists that are each a stretch of the longest, as when elements are only added at the ends, are
/// picked by trimming that one.
std::optional<List> pick_stretch(Builder& b, const std::vector<Slots>& lists, Value* index,
                                 const std::optional<Demand>& demand) {
  const Slots& longest =
      *std::ranges::max_element(lists, {}, [](const Slots& list) { return list.items->size(); });
  const Items& all = *longest.items;
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  for (const Slots& list : lists) {
    const auto stretch = std::ranges::search(all, *list.items);
    if (stretch.size() != list.items->size()) return std::nullopt;
    starts.push_back(stretch.begin() - all.begin());
    ends.push_back(stretch.end() - all.begin());
  }
  const auto look_up = [&](const std::vector<int64_t>& table) {
    const bool is_uniform = std::ranges::count(table, table[0]) == std::ssize(table);
    return is_uniform ? list_constant(b, {table[0]})
                      : gather(b, list_constant(b, table), as_index(b, index));
  };
  const Elements elements = elements_of(b, longest);
  const Joined joined = convert(b, longest, layout_for(elements, demand), elements);
  Value* start = look_up(starts);
  return sublist(b, joined, start, look_up(ends));
}

}  // namespace

Replacement ListCompound::pick(Walk& walk, Builder& b, std::span<const Compound* const> candidates,
                               Value* index, const Value& result) const {
  const auto refusal = [&] {
    return control::CannotSpeculate{
        fmt::format("the length and the elements of the list '{}' depend on that", result.name)};
  };
  std::vector<Slots> lists;
  std::vector<Value*> presences;
  bool is_optional = false;
  for (const Compound* candidate : candidates) {
    const ListValue& each = dynamic_cast<const ListCompound&>(*candidate).sequence;
    std::optional<Slots> slots = each.inherited ? std::nullopt : as_slots(b, each.list);
    if (!slots || is_worn(*slots)) throw refusal();
    lists.push_back(*std::move(slots));
    presences.push_back(presence_of(b, each));
    is_optional |= each.is_present != nullptr;
  }
  const auto is_as_long = [&](const Slots& list) {
    return list.items->size() == lists[0].items->size();
  };
  std::optional<List> list =
      std::ranges::all_of(lists, is_as_long)
          ? pick_each(b, lists, index, result)
          : pick_stretch(b, lists, index, walk.state<State>().demand_on(&result));
  if (!list) throw refusal();
  return wrap(
      ListValue{.list = *std::move(list),
                .is_present = is_optional ? control::pick(b, presences, index, result) : nullptr});
}

}  // namespace cleave::sequences
