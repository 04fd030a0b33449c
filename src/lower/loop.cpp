#include "lower/loop.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lower/list_ops.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

// A short loop is unrolled if that spares it padding, packing or a growing tensor.
constexpr int64_t kMostTripsByChoice = 32;
constexpr size_t kMostNodesByChoice = 8192;

bool collects_values(const LoopSource& source) {
  const auto is_list = [](const Binding& carried) {
    return std::holds_alternative<Sequence>(carried);
  };
  return source.has_scan_outputs() || std::ranges::any_of(source.initial, is_list);
}

/// The results of a loop whose first trip would fail: those of no trips, in runs that make none.
Bindings without_trips(Builder& b, const LoopSource& source, const CertainFailure& failure) {
  Value* runs = source.trips ? less(b, 0, as_index(b, source.trips)) : truth_constant(b, true);
  if (source.condition) runs = b.op("And", {runs, source.condition});
  if (b.facts().integer(runs) == 1) throw failure;
  b.journal().add_change();
  b.journal().add_note(
      &source.node, {"note.failing-loop",
                     "the loop fails whenever it makes a trip, and now does so with an index error",
                     failure.diagnostic.what, failure.diagnostic.how});
  Bindings results = source.initial;
  for (size_t i = results.size() + 1; !source.is_map && i < source.body.outputs.size(); ++i) {
    const StoredType& type = source.body.outputs[i].declaration->type;
    if (byte_width(type.element) == 0 && type.element != ElementType::kString) throw failure;
    std::vector<int64_t> dims{0};
    for (const StoredDim& dim : type.shape.value_or(std::vector<StoredDim>{})) {
      dims.push_back(std::max<int64_t>(dim.value.value_or(0), 0));
    }
    results.emplace_back(b.constant(type.element, dims));
  }
  for (Binding& result : results) result = fail_if(b, runs, std::move(result));
  return results;
}

void report_unfit(Lowering& lowering, Builder& b, const LoopSource& source) {
  const std::optional<Dim> trips = b.facts(source.trips).scalar();
  const std::set<std::string> names =
      trips ? b.dims().deciding_names(*trips) : std::set<std::string>{};
  Diagnostic reason{"target.loop",
                    fmt::format("{} cannot run {}", b.target().name,
                                b.target().loops ? "a Loop that collects values" : "this Loop"),
                    "it cannot be unrolled, since its trips are decided at run time",
                    "export the model with a fixed number of trips"};
  if (!names.empty()) {
    reason.how = fmt::format("fix their number with --dim {}=N", fmt::join(names, "=N --dim "));
  } else if (lowering.catalog.summary(source.body).has_seeded_randomness) {
    reason.why =
        "it cannot be unrolled, since each copy of its seeded generator would give the same "
        "numbers";
    reason.how = "remove the seed";
  } else if (trips && trips->constant() > lowering.options.max_unroll && trips->offset < kEnd) {
    reason.why = fmt::format("its {} trips are more than the {} that may be unrolled",
                             trips->offset, lowering.options.max_unroll);
    reason.how = fmt::format("pass --max-unroll {}", trips->offset);
  }
  b.journal().add_remaining(&source.node, std::move(reason));
}

Bindings lower_trips(Lowering& lowering, Builder& b, const LoopSource& source,
                     bool prefers_unrolling) {
  using Unrolling = LoopMemo::Unrolling;
  Unrolling& unrolling = lowering.memo.loops[&source.body].unrolling;

  const bool is_unfit = !b.target().loops || (!b.target().scan_outputs && collects_values(source));
  // Copies of a generator draw other numbers than one that is run again, which verification sees.
  const int64_t most_by_choice =
      lowering.catalog.summary(source.body).has_randomness ? 1 : kMostTripsByChoice;
  const auto unroll = [&] {
    std::optional<Bindings> results =
        is_unfit ? lower_unrolled(lowering, b, source, lowering.options.max_unroll,
                                  b.workspace().node_limit)
                 : lower_unrolled(lowering, b, source, most_by_choice, kMostNodesByChoice);
    unrolling = results ? Unrolling::kPays : Unrolling::kFails;
    return results;
  };
  if (is_unfit || prefers_unrolling || unrolling == Unrolling::kPays) {
    if (std::optional<Bindings> results = unroll()) return *std::move(results);
  }

  const Journal::Mark start = b.journal().mark();
  const size_t first_origin = b.count_origins();
  Bindings results = lower_rolled(lowering, b, source);
  if (is_unfit) report_unfit(lowering, b, source);
  const bool may_unroll = unrolling == Unrolling::kUntried;
  const bool may_peel = !is_unfit && b.target().zero_trips && can_peel(lowering, source);
  if (!b.journal().has_costs_since(start) || !(may_unroll || may_peel)) return results;

  const Journal rolled = b.journal().since(start);
  const auto take_back = [&] {
    b.journal().rewind(start);
    b.forget_origins(first_origin);
  };
  take_back();
  if (std::optional<Bindings> cheaper = may_unroll ? unroll() : std::nullopt)
    return *std::move(cheaper);
  if (may_peel) {
    std::optional<Bindings> peeled = lower_peeled(lowering, b, source);
    if (peeled && !b.journal().has_costs_since(start)) return *std::move(peeled);
    take_back();
  }
  b.journal().append(rolled);
  return results;
}

void lower_and_bind(Lowering& lowering, Builder& b, const LoopSource& source,
                    bool prefers_unrolling) {
  const Journal::Mark start = b.journal().mark();
  Bindings results;
  try {
    results = lower_trips(lowering, b, source, prefers_unrolling);
  } catch (const CertainFailure& failure) {
    b.journal().rewind(start);
    results = touched(without_trips(b, source, failure));
  }
  lowering.bind_outputs(b, source.node, std::move(results));
}

}  // namespace

std::vector<int64_t> control_shape(const LoopSource& source, size_t input) {
  if (source.is_map) return {};
  const std::optional<std::vector<StoredDim>>& declared =
      source.body.inputs[input].declaration->type.shape;
  return declared && !declared->empty() ? std::vector<int64_t>{1} : std::vector<int64_t>{};
}

bool lower_loop(Lowering& lowering, Builder& b, const Node& node) {
  const Graph* body = node.subgraph("body");
  const size_t operands = std::max<size_t>(node.inputs.size(), 2);
  if (!body || body->inputs.size() != operands || body->outputs.size() + 1 < operands ||
      body->outputs.size() != node.outputs.size() + 1) {
    return false;
  }
  LoopSource source{node, *body, false, lowering.tensor(node.input(0), node),
                    lowering.tensor(node.input(1), node)};
  for (size_t i = 2; i < operands; ++i) {
    source.initial.push_back(lowering.lookup(node.inputs[i]));
    Value* const* tensor = std::get_if<Value*>(&source.initial.back());
    if (tensor && !*tensor) return false;
  }
  source.run = [&](Builder& inside, Bindings inputs, Placement placement, const Demands& demands) {
    return lowering.lower_graph(inside, *body, std::move(inputs), placement, demands);
  };
  const bool never_runs =
      b.facts().integer(source.trips) == 0 || b.facts().integer(source.condition) == 0;
  lower_and_bind(lowering, b, source, never_runs && lowering.is_involved(node));
  return true;
}

bool lower_sequence_map(Lowering& lowering, Builder& b, const Node& node) {
  const Graph* body = node.subgraph("body");
  if (!body || body->inputs.size() != node.inputs.size() ||
      body->outputs.size() != node.outputs.size()) {
    throw Refusal({"model.bad-node", "SequenceMap and its body differ in their inputs or outputs",
                   "each belongs to one of the other", "export the model again"});
  }
  Bindings operands;
  for (const Value* input : node.inputs) {
    operands.push_back(lowering.lookup(input));
    if (input && lowering.kept.reason(input) && lowering.kept.is_sequence(input) &&
        !lowering.is_lowered_sequence(input)) {
      lowering.kept.keep(node.input(0), *lowering.kept.reason(input));
      throw Restart{};
    }
  }
  const List& first = std::get<Sequence>(operands.front()).whole();
  for (const Binding& operand : operands) {
    const Sequence* other = std::get_if<Sequence>(&operand);
    if (other && b.dims().equal(known_length(b, other->whole()), known_length(b, first)) == false) {
      throw CertainFailure({"sequence.map-lengths",
                            "SequenceMap is given sequences of different lengths",
                            "it takes one element of each at a time", "give them one length"});
    }
  }
  LoopSource source{node, *body, true, as_scalar(b, length_of(b, first)), truth_constant(b, true)};
  for (const Port& output : body->outputs) {
    source.initial.emplace_back(Sequence{slots_of(b, {}, output.declaration->type.element)});
  }
  source.run = [&](Builder& inside, Bindings state, Placement, const Demands&) {
    Bindings elements = operands;
    for (Binding& element : elements) {
      const Sequence* sequence = std::get_if<Sequence>(&element);
      if (!sequence) continue;
      Value* item = element_at(inside, *sequence, std::get<Value*>(state[0]));
      item->is_touched = true;
      element = item;
    }
    const Bindings mapped =
        lowering.lower_graph(inside, *body, std::move(elements), Placement::kInline);
    state.erase(state.begin());
    for (size_t i = 0; i < mapped.size(); ++i) {
      Value* item = lowering.tensor(mapped[i], body->outputs[i].value, node);
      state[i + 1] = insert_element(inside, std::get<Sequence>(std::move(state[i + 1])), item,
                                    nullptr, std::nullopt);
    }
    return state;
  };
  b.journal().add_change();
  lower_and_bind(lowering, b, source, form_of(first) == Form::kSlots);
  return true;
}

}  // namespace cleave::lower
