#include "lower/carried_sequence.h"

#include "lower/collect.h"
#include "lower/convert.h"
#include "lower/ops.h"

namespace cleave::lower {

CarriedSequence::CarriedSequence(LoopBuilder& loop, CarryMemo& memo, Sequence initial,
                                 std::optional<Demand> demand, const Value& name)
    : loop_(loop), memo_(memo), initial_(std::move(initial)), demand_(demand), name_(name) {
  Builder& outer = loop.outer();
  Builder& body = loop.body();
  memo.may_be_absent |= initial_.is_present != nullptr;
  if (memo.mode == Mode::kAdditions) {
    const Dim length = *outer.facts(length_of(outer, initial_)).scalar();
    if (!memo.needs_last || outer.dims().is_positive(length)) {
      start_additions(length);
      return;
    }
    set_mode(Mode::kSlots);
  }
  std::optional<List> start = as_slots(outer, initial_.whole());
  if (!start) set_mode(Mode::kJoined);
  if (memo.mode == Mode::kJoined) {
    widen_elements(initial_.whole());
    start = convert(outer, initial_.whole(), memo.layout, memo.elements);
  }
  input_.back = with_tensors(body, *start, carry(tensors_of(*start)));
}

void CarriedSequence::start_additions(Dim first_length) {
  Builder& outer = loop_.outer();
  Builder& body = loop_.body();
  std::vector<Value*> tensors{length_of(outer, initial_)};
  if (memo_.needs_last) tensors.push_back(element_at(outer, initial_, scalar_constant(outer, -1)));
  const std::vector<Value*> inputs = carry(tensors);
  // The list only grows, so it keeps what it surely starts with.
  const int64_t least = outer.dims().is_nonnegative(first_length) ? first_length.offset : 0;
  body.describe(inputs[0], {ElementType::kInt64,
                            Shape{1},
                            {{body.dims().add(body.dims().extent(loop_.level()), least)}}});
  input_.inherited =
      std::make_shared<Inherited>(Inherited{inputs[0], memo_.needs_last ? inputs[1] : nullptr});
  input_.front = input_.back = slots_of(body, {}, type_of(initial_.back));
}

std::vector<Value*> CarriedSequence::carry(std::vector<Value*> tensors) {
  if (memo_.may_be_absent) tensors.push_back(presence_of(loop_.outer(), initial_));
  memo_.tensors.resize(std::max(memo_.tensors.size(), tensors.size()));
  std::vector<Value*> inputs;
  for (size_t i = 0; i < tensors.size(); ++i) {
    carried_.push_back(loop_.carry(tensors[i], memo_.tensors[i], {}));
    inputs.push_back(loop_.input(carried_.back()));
  }
  if (memo_.may_be_absent) {
    input_.is_present = inputs.back();
    inputs.pop_back();
  }
  return inputs;
}

void CarriedSequence::set_mode(Mode mode) {
  if (std::exchange(memo_.mode, mode) != mode) memo_.tensors.clear();
}

void CarriedSequence::widen_elements(const List& list) {
  Builder& body = loop_.body();
  Elements& elements = memo_.elements;
  elements = across_trips(body.dims(), unite(body.dims(), elements_of(body, list), elements),
                          loop_.level());
  // None of these would hold for more than the elements seen so far.
  elements.shared_shape.reset();
  for (size_t i = 0; i < elements.rank(); ++i) {
    (*elements.axes)[i].limit.reset();
    (*elements.axes)[i].is_never_zero = false;
  }
  if (type_of(initial_.back) != ElementType::kUndefined) elements.type = type_of(initial_.back);
  const Layout layout = layout_for(elements);
  if (std::exchange(memo_.layout, layout) != layout) memo_.tensors.clear();
}

bool CarriedSequence::meet(const NeedsInherited& need) {
  if (need.list != input_.inherited) return false;
  if (need.only_last) {
    memo_.needs_last = true;
  } else {
    set_mode(Mode::kSlots);
  }
  return true;
}

std::optional<std::vector<Value*>> CarriedSequence::tensors_for(const Sequence& next) {
  Builder& body = loop_.body();
  if (memo_.mode == Mode::kAdditions) {
    if (next.inherited != input_.inherited) throw NeedsInherited{input_.inherited};
    std::vector<Value*> tensors{length_of(body, next)};
    if (memo_.needs_last) tensors.push_back(element_at(body, next, scalar_constant(body, -1)));
    return tensors;
  }
  const List& list = next.whole();
  if (memo_.mode == Mode::kSlots) {
    const std::optional<Slots> slots = as_slots(body, list);
    if (slots && known_length(body, *slots) == known_length(body, input_.back))
      return tensors_of(*slots);
  } else if (covers(memo_.elements, elements_of(body, list))) {
    return tensors_of(convert(body, list, memo_.layout, memo_.elements));
  }
  set_mode(Mode::kJoined);
  widen_elements(initial_.whole());
  widen_elements(list);
  return std::nullopt;
}

bool CarriedSequence::set_next(const Sequence& next) {
  if (next.is_present && !std::exchange(memo_.may_be_absent, true)) return false;
  std::optional<std::vector<Value*>> tensors = tensors_for(next);
  if (!tensors) return false;
  if (memo_.may_be_absent) tensors->push_back(presence_of(loop_.body(), next));
  next_ = next;
  bool holds = true;
  for (size_t i = 0; i < carried_.size(); ++i) {
    holds &= loop_.set_next(carried_[i], (*tensors)[i], memo_.tensors[i]);
  }
  return holds;
}

void CarriedSequence::collect_additions() {
  if (memo_.mode == Mode::kAdditions) {
    front_ = collect(loop_, next_.front, true, demand_, name_);
    back_ = collect(loop_, next_.back, false, demand_, name_);
  } else if (memo_.mode == Mode::kJoined) {
    note_growth(loop_.body(), name_,
                "the loop reads or edits elements that earlier trips left in it");
  }
}

Sequence CarriedSequence::result() {
  Builder& outer = loop_.outer();
  std::vector<Value*> results;
  results.reserve(carried_.size());
  for (const size_t carried : carried_) results.push_back(loop_.result(carried));
  Sequence sequence{.inherited = initial_.inherited};
  if (memo_.may_be_absent) {
    sequence.is_present = results.back();
    results.pop_back();
  }
  if (memo_.mode != Mode::kAdditions) {
    sequence.back = with_tensors(outer, input_.back, results);
  } else if (initial_.inherited) {
    sequence.front = chain(outer, {front_(), initial_.front}, demand_);
    sequence.back = chain(outer, {initial_.back, back_()}, demand_);
  } else {
    sequence.back = chain(outer, {front_(), initial_.back, back_()}, demand_);
  }
  return sequence;
}

}  // namespace cleave::lower
