// Rewrites a loop's body under the cheapest guesses about what it carries, and again under weaker
// ones until the guesses hold for the next trip too.
#include <algorithm>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "passes/control/loop.h"

namespace cleave::control {
namespace {

/// A change of shape can move along a chain of carried values, one link for each attempt. After
/// this many, all extents are taken to change, and after twice as many all ranks.
constexpr int kPatience = 10;

/// Whether the body hands a carried value on as it got it.
bool is_passed_on(const Graph& body, size_t carried) {
  const Value* value = body.outputs[carried + 1].value;
  while (value->producer && value->producer->is("Identity") && value->producer->input(0)) {
    value = value->producer->input(0);
  }
  return value == body.inputs[carried + 2].value;
}

class Attempt {
 public:
  Attempt(Walk& walk, Builder& b, const LoopSource& source, LoopMemo& memo)
      : walk_(walk),
        b_(b),
        source_(source),
        memo_(memo),
        loop_(b),
        body_(loop_.body()),
        follows_rewrite_(walk.follows_rewrite(source.node)),
        transaction_(b) {}

  std::optional<Replacements> run(const std::optional<Diagnostic>& obstacle) {
    if (source_.trips_with_last) body_.note_not_last(counter_, *source_.trips_with_last);
    Replacements outputs;
    try {
      Replacements inputs{control_input(0, ElementType::kInt64, counter_),
                          control_input(1, ElementType::kBool, 1)};
      std::vector<Value*> destinations{nullptr};
      for (size_t i = 0; i < source_.initial.size(); ++i) {
        inputs.push_back(start_carrying(i));
        const Carried* compound = slots_.back().compound.get();
        destinations.push_back(compound && compound->reaches_result() ? original_result(i)
                                                                      : nullptr);
      }
      outputs = source_.run(body_, std::move(inputs), GraphMode::kOwnGraph, destinations);
      if (!inputs_sufficed() || !set_next(outputs)) return std::nullopt;
    } catch (const CertainFailure&) {
      if (inputs_sufficed()) throw;
      return std::nullopt;
    }
    return finish(outputs, obstacle);
  }

  void give_up(bool and_ranks) {
    for (Variation& variation : memo_.tensors) variation = {variation.in_rank || and_ranks, true};
    for (const Slot& slot : slots_) {
      if (slot.compound) slot.compound->give_up(and_ranks);
    }
  }

 private:
  /// One carried value. With neither member it is a compound that the loop does not change.
  struct Slot {
    std::optional<size_t> tensor;
    std::unique_ptr<Carried> compound;
  };

  std::optional<Dim> last_trip() const {
    const std::optional<Dim> trips = b_.facts(source_.trips).scalar();
    return trips ? std::optional(b_.dims().sub(*trips, 1)) : std::nullopt;
  }

  Value* control_input(size_t index, ElementType type, Dim content) {
    const Port* port = source_.has_loop_ports ? &source_.body.inputs[index] : nullptr;
    Value* value = port ? walk_.copy_value(body_, port->value, false)
                        : body_.new_value(index == 0 ? "counter" : "condition");
    body_.describe(value, {type, Shape(source_.control_shape(index).size(), 1), {{content}}});
    body_.graph().inputs.push_back({value, port ? port->declaration : nullptr});
    return value;
  }

  Value* original_result(size_t index) const {
    return index < source_.node.outputs.size() ? source_.node.outputs[index] : nullptr;
  }

  Replacement start_carrying(size_t index) {
    Slot& slot = slots_.emplace_back();
    const Replacement& initial = source_.initial[index];
    if (initial.compound) {
      if (source_.has_loop_ports && is_passed_on(source_.body, index)) return initial;
      const Value* result = original_result(index);
      const Value* given = source_.body.outputs[index + (source_.has_loop_ports ? 1 : 0)].value;
      slot.compound = initial.compound->carry(walk_, loop_, memo_.compounds[index], result,
                                              result ? *result : *given);
      return slot.compound->input();
    }
    const Port& input = source_.body.inputs[index + 2];
    // The result of a peeled loop, and so its name, belongs to the last trip.
    const Value* result = source_.trips_with_last ? nullptr : original_result(index);
    slot.tensor = loop_.carry(initial.tensor, memo_.tensors[index],
                              {walk_.copy_value(body_, input.value, follows_rewrite_),
                               walk_.copy_value(b_, result, follows_rewrite_), input.declaration,
                               source_.body.outputs[index + 1].declaration});
    return loop_.input(*slot.tensor);
  }

  bool inputs_sufficed() {
    bool holds = true;
    for (const Slot& slot : slots_) holds &= !slot.compound || slot.compound->sufficed();
    return holds;
  }

  bool set_next(const Replacements& outputs) {
    bool holds = true;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      if (slot.tensor) {
        holds &=
            loop_.set_next(*slot.tensor, source_.tensor(walk_, outputs, i + 1), memo_.tensors[i]);
        continue;
      }
      // Something that we do not know made the next value, so the first must stay as it is too.
      const bool is_foreign = !source_.initial[i].compound->is_like(outputs[i + 1].compound.get());
      if (is_foreign) walk_.tensor(source_.initial[i], source_.node.inputs[i + 2], source_.node);
      if (slot.compound) {
        holds &= slot.compound->set_next(is_foreign ? slot.compound->input() : outputs[i + 1]);
      }
    }
    // One compound's next value may be made of another's input, and ask more of it only now.
    return inputs_sufficed() && holds;
  }

  Dim count_trips(const Value* goes_on) {
    Dims& dims = b_.dims();
    const auto is_true = [&](const Value* condition) {
      return !condition || b_.facts().integer(condition) == 1;
    };
    const std::optional<Dim> most = b_.facts(source_.trips).scalar();
    memo_.makes_every_trip = most && is_true(source_.condition) && is_true(goes_on);
    if (memo_.makes_every_trip) {
      dims.set_limit(counter_, dims.sub(*most, 1));
      return dims.max(*most, 0);
    }
    const bool surely_starts =
        is_true(source_.condition) && (!source_.trips || (most && dims.is_positive(*most)));
    return dims.add(dims.extent(b_.depth()), surely_starts ? 1 : 0);
  }

  Replacements finish(const Replacements& outputs, const std::optional<Diagnostic>& obstacle) {
    Value* goes_on = body_.add_output(source_.tensor(walk_, outputs, 0));
    const Declaration* declared =
        source_.has_loop_ports ? source_.body.outputs[0].declaration : nullptr;
    body_.graph().outputs.push_back({goes_on, declared});
    const Dim trips = count_trips(goes_on);

    Replacements scanned;
    for (size_t i = slots_.size() + 1; i < outputs.size(); ++i) {
      scanned.emplace_back(
          loop_.scan(source_.tensor(walk_, outputs, i), std::nullopt,
                     {.result = walk_.copy_value(b_, original_result(i - 1), follows_rewrite_),
                      .output_type = source_.body.outputs[i].declaration}));
    }
    for (const Slot& slot : slots_) {
      if (slot.compound) slot.compound->close();
    }
    Node head = walk_.copy_without_inputs(source_.node);
    head.op = "Loop";
    head.inputs = {source_.trips, source_.condition};
    const auto is_compound = [](const Slot& slot) { return !slot.tensor; };
    if (std::ranges::any_of(slots_, is_compound) || transaction_.added().replaced > 0) {
      head.keep_if_unused = false;
    }
    walk_.attach(head, source_.body, body_.graph());
    const Node& loop = loop_.finish(std::move(head), trips);
    if (obstacle) b_.workspace().obstacles.emplace(&loop, *obstacle);

    Replacements results;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      results.push_back(slot.tensor     ? loop_.result(*slot.tensor)
                        : slot.compound ? slot.compound->result()
                                        : source_.initial[i]);
    }
    transaction_.commit();
    results.insert(results.end(), scanned.begin(), scanned.end());
    return results;
  }

  Walk& walk_;
  Builder& b_;
  const LoopSource& source_;
  LoopMemo& memo_;
  LoopBuilder loop_;
  Builder& body_;
  bool follows_rewrite_;
  Transaction transaction_;
  Dim counter_ = body_.dims().extent(loop_.level(), {}, last_trip());
  std::vector<Slot> slots_;
};

}  // namespace

Replacements as_rolled(Walk& walk, Builder& b, const LoopSource& source,
                       const std::optional<Diagnostic>& obstacle) {
  LoopMemo& memo = walk.state<Memo>().loop(walk, source.body);
  memo.tensors.resize(source.initial.size());
  memo.compounds.resize(source.initial.size());
  // Each failed attempt weakens a guess in the memo, and there are only so many.
  for (int failures = 1;; ++failures) {
    Attempt attempt(walk, b, source, memo);
    if (std::optional<Replacements> results = attempt.run(obstacle)) return *std::move(results);
    if (failures >= kPatience) attempt.give_up(failures >= 2 * kPatience);
  }
}

}  // namespace cleave::control
