// SequenceMap is a loop that appends what its body gives for each position.
#include "emit/ops.h"
#include "passes/sequences/loops/peeled_loop.h"
#include "passes/sequences/sequences.h"

namespace cleave::sequences {
namespace {

/// If one of the lists stays, they all do.
bool can_lower(Walk& walk, const Node& node) {
  State& state = walk.state<State>();
  for (const Value* input : node.inputs) {
    const Diagnostic* reason = state.kept().reason(input);
    if (reason && state.kept().is_sequence(input) && !list_in(walk.lookup(input))) {
      if (node.input(0)) state.keep(walk, node.input(0), *reason);
      return false;
    }
  }
  return list_in(walk.lookup(node.input(0))) != nullptr;
}

}  // namespace

Outcome rewrite_map(Walk& walk, Builder& b, const Node& node) {
  if (!can_lower(walk, node)) return decline_reader(walk, b, node);
  const Graph* body = node.subgraph("body");
  if (!body || body->inputs.size() != node.inputs.size() ||
      body->outputs.size() != node.outputs.size()) {
    refuse_node("SequenceMap and its body differ in their inputs or outputs",
                "each belongs to one of the other");
  }
  const List first = list_in(walk.lookup(node.input(0)))->whole(b);
  Replacements operands;
  for (const Value* input : node.inputs) {
    const ListValue* other = list_in(operands.emplace_back(walk.lookup(input)));
    if (other &&
        b.dims().equal(known_length(b, other->whole(b)), known_length(b, first)) == false) {
      throw CertainFailure({"sequence.map-lengths",
                            "SequenceMap is given sequences of different lengths",
                            "it takes one element of each at a time", "give them one length"});
    }
  }
  control::LoopSource source{node, *body, false, as_scalar(b, length_of(b, first)),
                             truth_constant(b, true)};
  for (const Port& output : body->outputs) {
    source.initial.push_back(wrap({slots_of(b, {}, output.declaration->type.element)}));
  }
  source.run = [&](Builder& inside, Replacements state, GraphMode, std::span<Value* const>) {
    Replacements elements = operands;
    for (Replacement& element : elements) {
      const ListValue* sequence = list_in(element);
      if (!sequence) continue;
      element = element_at(inside, *sequence, state[0].tensor);
      element.tensor->follows_rewrite = true;
    }
    const Replacements mapped =
        walk.rewrite_graph(inside, *body, std::move(elements), GraphMode::kInline);
    state.erase(state.begin());
    for (size_t i = 0; i < mapped.size(); ++i) {
      Value* item = walk.tensor(mapped[i], body->outputs[i].value, node);
      state[i + 1] =
          wrap(insert_element(inside, unwrap(state[i + 1]), item, nullptr, std::nullopt));
    }
    return state;
  };
  // A map that was too large to unroll is not tried again, or nested ones would multiply the tries.
  using Choice = control::LoopMemo::Choice;
  Choice& choice = walk.state<control::Memo>().loop(walk, *body).choice;
  source.prefers_unrolling = form_of(first) == Form::kSlots && choice == Choice::kOpen;
  source.alternative = as_peeled;
  Outcome outcome = control::rewrite_trips(walk, b, source);
  if (source.prefers_unrolling && outcome.kind == Outcome::Kind::kKept) choice = Choice::kRolled;
  return Outcome::replaced(std::move(outcome.results));
}

}  // namespace cleave::sequences
