#include "passes/sequences/forms/list.h"

#include "emit/ops.h"

namespace cleave::sequences {
namespace {

std::pair<double*, double> wear_and_length(const List& list) {
  if (const Slots* slots = std::get_if<Slots>(&list))
    return {slots->wear.get(), slots->items->size()};
  const Joined& cut = std::get<Joined>(list);
  return {cut.wear.get(), cut.pieces ? cut.pieces->size() : 0};
}

}  // namespace

std::deque<Value*>& Slots::edit() {
  if (items.use_count() > 1) {
    add_wear(*this, 1.0 / 256);
    items = std::make_shared<std::deque<Value*>>(*items);
  }
  derived = std::make_shared<Derived>();
  return *items;
}

Slots Slots::with_items(Builder& b, const std::vector<Value*>& others) const {
  Slots slots = slots_of(b, others, type);
  slots.wear = wear;
  return slots;
}

Slots slots_of(Builder& b, const std::vector<Value*>& items, ElementType type) {
  Slots slots{type, &b};
  slots.items->assign(items.begin(), items.end());
  for (const Value* item : items) {
    if (slots.type == ElementType::kUndefined) slots.type = b.facts(item).type;
  }
  return slots;
}

bool is_surely_empty(const List& list) {
  const Slots* slots = std::get_if<Slots>(&list);
  return slots && slots->items->empty();
}

Form form_of(const List& list) {
  const Joined* joined = std::get_if<Joined>(&list);
  return joined && !joined->pieces ? joined->layout.form : Form::kSlots;
}

ElementType type_of(const List& list) {
  const Slots* slots = std::get_if<Slots>(&list);
  return slots ? slots->type : std::get<Joined>(list).elements.type;
}

Elements elements_of(Builder& b, const List& list) {
  const Slots* slots = std::get_if<Slots>(&list);
  if (!slots) return std::get<Joined>(list).elements;
  std::optional<Elements>& united = slots->derived->elements;
  if (!united) {
    united.emplace();
    for (const Value* item : *slots->items)
      united = unite(b.dims(), *united, Elements::of(b.facts(item)));
  }
  Elements elements = *united;
  if (elements.type == ElementType::kUndefined) elements.type = slots->type;
  return elements;
}

Value* length_of(Builder& b, const List& list) {
  if (const Slots* slots = std::get_if<Slots>(&list)) {
    return list_constant(b, {std::ssize(*slots->items)});
  }
  const Joined& joined = std::get<Joined>(list);
  if (joined.pieces) return list_constant(b, {std::ssize(*joined.pieces)});
  if (const std::optional<Window>& window = joined.window)
    return as_index(*joined.home, sub(*joined.home, window->end, window->start));
  if (!joined.sizes) return extent_of(*joined.home, joined.data, joined.layout.axis);
  if (!joined.chunk) return extent_of(*joined.home, joined.sizes, 0);
  return extent_of(
      *joined.home,
      range(*joined.home, extent_of(*joined.home, joined.data, joined.layout.axis), joined.chunk),
      0);
}

Dim known_length(Builder& b, const List& list) {
  if (const Slots* slots = std::get_if<Slots>(&list)) return std::ssize(*slots->items);
  return *b.facts(length_of(b, list)).scalar();
}

void add_wear(const List& list, double share) {
  const auto [wear, length] = wear_and_length(list);
  if (wear) *wear += share * length;
}

bool is_worn(const List& list) {
  const auto [wear, length] = wear_and_length(list);
  return wear && length > 16 && *wear > 4096 + 8 * length;
}

std::vector<Value*> tensors_of(const List& list) {
  if (const Slots* slots = std::get_if<Slots>(&list)) {
    return {slots->items->begin(), slots->items->end()};
  }
  const Joined& joined = std::get<Joined>(list);
  std::vector<Value*> tensors{joined.data, joined.sizes, joined.shapes};
  std::erase(tensors, nullptr);
  return tensors;
}

List with_tensors(Builder& b, const List& like, const std::vector<Value*>& tensors) {
  const Joined* joined = std::get_if<Joined>(&like);
  if (!joined) return std::get<Slots>(like).with_items(b, tensors);
  const auto tensor = [&](size_t index) {
    return index < tensors.size() ? tensors[index] : nullptr;
  };
  return Joined{joined->layout, joined->elements, &b, tensor(0), tensor(1), tensor(2)};
}

}  // namespace cleave::sequences
