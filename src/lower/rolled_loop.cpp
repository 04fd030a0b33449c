// Lowers a loop's body under the cheapest guesses about what it carries, and again under weaker
// ones until the guesses hold for the next trip too.
#include <algorithm>
#include <deque>

#include "lower/carried_sequence.h"
#include "lower/loop.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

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
  Attempt(Lowering& lowering, Builder& b, const LoopSource& source, LoopMemo& memo)
      : lowering_(lowering),
        b_(b),
        source_(source),
        memo_(memo),
        loop_(b),
        body_(loop_.body()),
        is_involved_(lowering.is_involved(source.node)),
        start_(b.journal().mark()) {}

  std::optional<Bindings> run() {
    if (source_.trips_with_last) body_.note_not_last(counter_, *source_.trips_with_last);
    try {
      Bindings inputs{control_input(0, ElementType::kInt64, counter_),
                      control_input(1, ElementType::kBool, 1)};
      Demands demands{std::nullopt};
      for (size_t i = 0; i < source_.initial.size(); ++i) {
        inputs.push_back(start_carrying(i));
        demands.push_back(slots_.back().sequence ? slots_.back().sequence->demand() : std::nullopt);
      }
      const Bindings outputs = source_.run(body_, std::move(inputs), Placement::kOwnGraph, demands);
      if (set_next(outputs)) return finish(outputs);
    } catch (const NeedsInherited& need) {
      const auto meets = [&](Slot& slot) { return slot.sequence && slot.sequence->meet(need); };
      if (std::ranges::none_of(slots_, meets)) throw;
    }
    b_.journal().rewind(start_);
    return std::nullopt;
  }

 private:
  /// One carried value. With neither member it is a sequence that the loop does not change.
  struct Slot {
    std::optional<size_t> tensor;
    std::optional<CarriedSequence> sequence;
  };

  Value* control_input(size_t index, ElementType type, Dim content) {
    const Port* port = source_.is_map ? nullptr : &source_.body.inputs[index];
    Value* value = port ? lowering_.copy_value(body_, port->value, false)
                        : body_.new_value(index == 0 ? "counter" : "condition");
    body_.describe(value, {type, Shape(control_shape(source_, index).size(), 1), {{content}}});
    body_.graph().inputs.push_back({value, port ? port->declaration : nullptr});
    return value;
  }

  const Value* original_result(size_t index) const {
    return index < source_.node.outputs.size() ? source_.node.outputs[index] : nullptr;
  }

  Binding start_carrying(size_t index) {
    Slot& slot = slots_.emplace_back();
    CarryMemo& memo = memo_.carried[index];
    if (const Sequence* initial = std::get_if<Sequence>(&source_.initial[index])) {
      if (!source_.is_map && is_passed_on(source_.body, index)) return *initial;
      const Value* result = original_result(index);
      const Value& name =
          result ? *result : *source_.body.outputs[source_.is_map ? index : index + 1].value;
      return slot.sequence.emplace(loop_, memo, *initial, lowering_.demand_on(result), name)
          .input();
    }
    const Port& input = source_.body.inputs[index + 2];
    // The result of a peeled loop, and so its name, belongs to the last trip.
    const Value* result = source_.trips_with_last ? nullptr : original_result(index);
    memo.tensors.resize(1);
    slot.tensor = loop_.carry(std::get<Value*>(source_.initial[index]), memo.tensors[0],
                              {lowering_.copy_value(body_, input.value, is_involved_),
                               lowering_.copy_value(b_, result, is_involved_), input.declaration,
                               source_.body.outputs[index + 1].declaration});
    return loop_.input(*slot.tensor);
  }

  Value* tensor_output(const Bindings& outputs, size_t index) {
    if (source_.is_map) return std::get<Value*>(outputs[index]);
    return lowering_.tensor(outputs[index], source_.body.outputs[index].value, source_.node);
  }

  bool set_next(const Bindings& outputs) {
    bool holds = true;
    for (size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      if (slot.tensor) {
        holds &= loop_.set_next(*slot.tensor, tensor_output(outputs, i + 1),
                                memo_.carried[i].tensors[0]);
      } else if (const Sequence* next = std::get_if<Sequence>(&outputs[i + 1]); !next) {
        // Something that we do not know made it, so the sequence that it continues must stay.
        lowering_.tensor(source_.initial[i], source_.node.inputs[i + 2], source_.node);
      } else if (slot.sequence) {
        holds &= slot.sequence->set_next(*next);
      }
    }
    return holds;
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

  Bindings finish(const Bindings& outputs) {
    Value* goes_on = body_.add_output(tensor_output(outputs, 0));
    const Declaration* declared = source_.is_map ? nullptr : source_.body.outputs[0].declaration;
    body_.graph().outputs.push_back({goes_on, declared});
    const Dim trips = count_trips(goes_on);

    Bindings scanned;
    for (size_t i = slots_.size() + 1; i < outputs.size(); ++i) {
      scanned.emplace_back(
          loop_.scan(tensor_output(outputs, i), std::nullopt,
                     {.result = lowering_.copy_value(b_, original_result(i - 1), is_involved_),
                      .output_type = source_.body.outputs[i].declaration}));
    }
    for (Slot& slot : slots_) {
      if (slot.sequence) slot.sequence->collect_additions();
    }
    Node head = lowering_.copy_without_inputs(source_.node);
    head.op = "Loop";
    head.inputs = {source_.trips, source_.condition};
    const auto is_sequence = [](const Slot& slot) { return !slot.tensor; };
    if (std::ranges::any_of(slots_, is_sequence)) b_.journal().add_change();
    if (b_.journal().has_changes_since(start_)) head.keep_if_unused = false;
    lowering_.attach(head, source_.body, body_.graph());
    loop_.finish(std::move(head), trips);

    Bindings results;
    for (size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      results.push_back(slot.tensor     ? Binding(loop_.result(*slot.tensor))
                        : slot.sequence ? Binding(slot.sequence->result())
                                        : source_.initial[i]);
    }
    results.insert(results.end(), scanned.begin(), scanned.end());
    return results;
  }

  Lowering& lowering_;
  Builder& b_;
  const LoopSource& source_;
  LoopMemo& memo_;
  LoopBuilder loop_;
  Builder& body_;
  bool is_involved_;
  Journal::Mark start_;
  Dim counter_ = body_.dims().extent(loop_.level());
  std::deque<Slot> slots_;
};

}  // namespace

Bindings lower_rolled(Lowering& lowering, Builder& b, const LoopSource& source) {
  LoopMemo& memo = lowering.memo.loops[&source.body];
  memo.carried.resize(source.initial.size());
  // Each failed attempt weakens a guess in the memo, and there are only so many.
  while (true) {
    if (std::optional<Bindings> results = Attempt(lowering, b, source, memo).run())
      return *std::move(results);
  }
}

}  // namespace cleave::lower
