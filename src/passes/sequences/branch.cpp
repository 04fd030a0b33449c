// Lists leave an If as tensors, in a form that fits both branches.
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/state.h"

namespace cleave::sequences {
namespace {

Both<List> in_common_form(IfBuilder& branches, Both<List> lists,
                          const std::optional<Demand>& demand, bool is_scanned) {
  Builder& b = branches.outer();
  for (const size_t side : {0, 1}) lists[side] = unless_worn(branches.enter(side), lists[side]);
  if (form_of(lists[0]) == Form::kSlots && form_of(lists[1]) == Form::kSlots &&
      known_length(b, lists[0]) == known_length(b, lists[1])) {
    return {*as_slots(branches.enter(0), lists[0]), *as_slots(branches.enter(1), lists[1])};
  }
  const Elements elements =
      refine(b.dims(), unite(b.dims(), elements_of(b, lists[0]), elements_of(b, lists[1])), demand);
  const JoinLayout layout = layout_for(elements, is_scanned ? std::nullopt : demand);
  return {convert(branches.enter(0), lists[0], layout, elements),
          convert(branches.enter(1), lists[1], layout, elements)};
}

/// What it returns gives the list, once the If has its outputs.
std::function<List()> choose_list(IfBuilder& branches, const Both<List>& lists) {
  std::vector<Value*> tensors = tensors_of(lists[0]);
  const std::vector<Value*> others = tensors_of(lists[1]);
  double work = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    work += tensors[i] == others[i] ? 1.0 / 64 : 1;
    tensors[i] = branches.choose(tensors[i], others[i]);
  }
  if (!tensors.empty()) add_wear(lists[0], work / static_cast<double>(tensors.size()));
  return
      [&b = branches.outer(), like = lists[0], tensors] { return with_tensors(b, like, tensors); };
}

}  // namespace

std::function<Replacement()> ListCompound::merge(Walk& walk, IfBuilder& branches,
                                                 const Compound& otherwise,
                                                 const Value* result) const {
  Both<ListValue> sides{sequence, dynamic_cast<const ListCompound&>(otherwise).sequence};
  if (sides[0].inherited != sides[1].inherited) {
    for (const size_t side : {0, 1}) {
      sides[side] = {.list = sides[side].whole(branches.enter(side)),
                     .is_present = sides[side].is_present};
    }
  }
  ListValue merged{.inherited = sides[0].inherited};
  const auto choose = [&](List ListValue::* part) {
    return choose_list(branches, in_common_form(branches, {sides[0].*part, sides[1].*part},
                                                walk.state<State>().demand_on(result),
                                                merged.inherited != nullptr));
  };
  const std::function<List()> prepended = choose(&ListValue::prepended);
  const std::function<List()> list = choose(&ListValue::list);
  if (sides[0].is_present || sides[1].is_present) {
    Builder& b = branches.outer();
    merged.is_present = branches.choose(presence_of(b, sides[0]), presence_of(b, sides[1]));
  }
  return [=] { return wrap({list(), merged.inherited, prepended(), merged.is_present}); };
}

}  // namespace cleave::sequences
