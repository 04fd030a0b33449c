// A sequence that a loop carries, held in the cheapest way that earlier attempts still allow.
#include <utility>

#include "emit/ops.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/forms/list_ops.h"
#include "passes/sequences/loops/collect.h"
#include "passes/sequences/state.h"

namespace cleave::sequences {
namespace {

/// From the cheapest way to the one that always works.
enum class Mode { kAdditions, kSlots, kWindow, kJoined };

struct CarryMemo {
  Mode mode = Mode::kAdditions;
  bool needs_last = false;
  bool may_be_absent = false;
  bool varies_freely = false;
  Elements elements{};
  JoinLayout layout{};
  std::vector<Variation> tensors{};
};

class CarriedSequence final : public Carried {
 public:
  CarriedSequence(LoopBuilder& loop, CarryMemo& memo, ListValue initial,
                  std::optional<Demand> demand, const Value& name);

  Replacement input() const override { return wrap(input_); }
  bool reaches_result() const override { return input_.inherited != nullptr; }
  bool sufficed() override;
  bool set_next(const Replacement& replacement) override;
  void give_up(bool and_ranks) override;
  void close() override;
  Replacement result() override;

 private:
  void set_mode(Mode mode);
  void widen_elements(const List& list);
  void start_additions(Dim first_length);
  void start_window();
  std::vector<Value*> carry(std::vector<Value*> tensors);
  /// The tensors that hold `next`, if it can be held in this way.
  std::optional<std::vector<Value*>> tensors_for(const ListValue& next);

  LoopBuilder& loop_;
  CarryMemo& memo_;
  ListValue initial_;
  std::optional<Demand> demand_;
  const Value& name_;
  ListValue input_;
  ListValue next_;
  std::vector<size_t> carried_;          // The last is the presence flag, if there is one.
  std::shared_ptr<const Joined> whole_;  // What a window looks at.
  std::function<List()> front_;
  std::function<List()> back_;
};

CarriedSequence::CarriedSequence(LoopBuilder& loop, CarryMemo& memo, ListValue initial,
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
  initial_ = {unless_worn(outer, initial_.whole(outer)), nullptr, {}, initial_.is_present};
  add_wear(initial_.list, 1);
  std::optional<List> start = as_slots(outer, initial_.list);
  if (!start && memo.mode == Mode::kSlots) set_mode(Mode::kWindow);
  if (memo.mode == Mode::kWindow) {
    if (!is_surely_empty(initial_.list)) {
      start_window();
      return;
    }
    set_mode(Mode::kJoined);
  }
  if (memo.mode == Mode::kJoined) {
    widen_elements(initial_.list);
    start = convert(outer, initial_.list, memo.layout, memo.elements);
  }
  input_.list = with_tensors(body, *start, carry(tensors_of(*start)));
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
  input_.inherited = std::make_shared<Inherited>(
      Inherited{initial_, inputs[0], memo_.needs_last ? inputs[1] : nullptr});
  input_.prepended = input_.list = slots_of(body, {}, type_of(initial_.list));
}

/// A list that only loses elements at its ends stays outside the loop, which carries two positions.
void CarriedSequence::start_window() {
  Builder& outer = loop_.outer();
  Builder& body = loop_.body();
  ++body.workspace().tally.costs;
  whole_ = std::make_shared<Joined>(indexable(outer, initial_.list));
  const std::vector<Value*> bounds =
      carry({scalar_constant(outer, 0), as_scalar(outer, length_of(outer, *whole_))});
  Dim position = 0;
  for (Value* bound : bounds) {
    position = body.dims().add(position, body.dims().extent(loop_.level()));
    body.describe(bound, {ElementType::kInt64, Shape{}, {{position}}});
  }
  input_.list = view_through(body, {whole_, bounds[0], bounds[1]});
}

std::vector<Value*> CarriedSequence::carry(std::vector<Value*> tensors) {
  if (memo_.may_be_absent) tensors.push_back(presence_of(loop_.outer(), initial_));
  memo_.tensors.resize(std::max(memo_.tensors.size(), tensors.size()));
  std::vector<Value*> inputs;
  for (size_t i = 0; i < tensors.size(); ++i) {
    memo_.tensors[i].on_every_axis = memo_.varies_freely;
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
  if (type_of(initial_.list) != ElementType::kUndefined) elements.type = type_of(initial_.list);
  const JoinLayout layout = layout_for(elements);
  if (std::exchange(memo_.layout, layout) != layout) memo_.tensors.clear();
}

bool CarriedSequence::sufficed() {
  const Inherited* inherited = input_.inherited.get();
  if (!inherited) return true;
  memo_.needs_last |= inherited->lacked_last;
  if (inherited->lacked_elements) set_mode(Mode::kSlots);
  return !inherited->lacked_last && !inherited->lacked_elements;
}

void CarriedSequence::give_up(bool and_ranks) {
  memo_.varies_freely = true;
  if (memo_.mode == Mode::kAdditions && !(and_ranks && memo_.needs_last)) return;
  set_mode(Mode::kJoined);
  Elements& elements = memo_.elements;
  elements.may_exist |= and_ranks;
  if (and_ranks) elements.axes.reset();
  for (size_t i = 0; i < elements.rank(); ++i) (*elements.axes)[i].is_ragged = true;
}

std::optional<std::vector<Value*>> CarriedSequence::tensors_for(const ListValue& next) {
  Builder& body = loop_.body();
  if (memo_.mode == Mode::kAdditions) {
    if (next.inherited != input_.inherited) {
      set_mode(Mode::kSlots);
      return std::nullopt;
    }
    std::vector<Value*> tensors{length_of(body, next)};
    if (memo_.needs_last) tensors.push_back(element_at(body, next, scalar_constant(body, -1)));
    return tensors;
  }
  const List list = next.whole(body);
  if (memo_.mode == Mode::kSlots) {
    const std::optional<Slots> slots = as_slots(body, list);
    if (slots && known_length(body, *slots) == known_length(body, input_.list))
      return tensors_of(*slots);
    set_mode(Mode::kWindow);
    return std::nullopt;
  }
  if (memo_.mode == Mode::kWindow) {
    const Joined* joined = std::get_if<Joined>(&list);
    if (joined && joined->window && joined->window->whole == whole_)
      return std::vector{joined->window->start, joined->window->end};
  } else if (covers(memo_.elements, elements_of(body, list))) {
    return tensors_of(convert(body, list, memo_.layout, memo_.elements));
  }
  set_mode(Mode::kJoined);
  widen_elements(initial_.list);
  widen_elements(list);
  return std::nullopt;
}

bool CarriedSequence::set_next(const Replacement& replacement) {
  const ListValue& next = *list_in(replacement);
  if (next.is_present && !std::exchange(memo_.may_be_absent, true)) return false;
  std::optional<std::vector<Value*>> tensors = tensors_for(next);
  if (!tensors || !sufficed()) return false;
  if (memo_.may_be_absent) tensors->push_back(presence_of(loop_.body(), next));
  next_ = next;
  bool holds = true;
  for (size_t i = 0; i < carried_.size(); ++i) {
    holds &= loop_.set_next(carried_[i], (*tensors)[i], memo_.tensors[i]);
  }
  return holds;
}

void CarriedSequence::close() {
  if (memo_.mode == Mode::kAdditions) {
    front_ = collect(loop_, next_.prepended, true, demand_, name_);
    back_ = collect(loop_, next_.list, false, demand_, name_);
  } else if (memo_.mode == Mode::kJoined) {
    note_growth(loop_.body(), name_,
                "the loop reads or edits elements that earlier trips left in it");
  }
}

Replacement CarriedSequence::result() {
  Builder& outer = loop_.outer();
  std::vector<Value*> results;
  results.reserve(carried_.size());
  for (const size_t carried : carried_) results.push_back(loop_.result(carried));
  ListValue sequence{.inherited = initial_.inherited};
  if (memo_.may_be_absent) {
    sequence.is_present = results.back();
    results.pop_back();
  }
  if (memo_.mode == Mode::kWindow) {
    sequence.list =
        sublist(outer, *whole_, as_index(outer, results[0]), as_index(outer, results[1]));
  } else if (memo_.mode != Mode::kAdditions) {
    sequence.list = with_tensors(outer, input_.list, results);
  } else if (initial_.inherited) {
    sequence.prepended = chain(outer, {front_(), initial_.prepended}, demand_);
    sequence.list = chain(outer, {unless_worn(outer, initial_.list), back_()}, demand_);
  } else {
    sequence.list = chain(outer, {front_(), initial_.whole(outer), back_()}, demand_);
  }
  return wrap(std::move(sequence));
}

}  // namespace

std::unique_ptr<Carried> ListCompound::carry(Walk& walk, LoopBuilder& loop, std::any& guess,
                                             const Value* result, const Value& name) const {
  if (!guess.has_value()) guess = CarryMemo();
  return std::make_unique<CarriedSequence>(loop, std::any_cast<CarryMemo&>(guess), sequence,
                                           walk.state<State>().demand_on(result), name);
}

}  // namespace cleave::sequences
