#include "passes/control/loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "passes/control/control.h"
#include "passes/control/scan_like.h"
#include "passes/control/speculation.h"

namespace cleave::control {
namespace {

constexpr size_t kMostNodesByChoice = 8192;

bool collects_values(const LoopSource& source) {
  const auto is_compound = [](const Replacement& carried) { return carried.compound != nullptr; };
  return source.has_scan_outputs() || std::ranges::any_of(source.initial, is_compound);
}

/// The results of a loop whose first trip would fail: those of no trips, in runs that make none.
Replacements without_trips(Builder& b, const LoopSource& source, const CertainFailure& failure) {
  Value* runs = source.trips ? less(b, 0, as_index(b, source.trips)) : truth_constant(b, true);
  if (source.condition) runs = b.op("And", {runs, source.condition});
  if (b.facts().integer(runs) == 1) throw failure;
  b.journal().add_note(
      &source.node, {"note.failing-loop",
                     "the loop fails whenever it makes a trip, and now does so with an index error",
                     failure.diagnostic.what, failure.diagnostic.how});
  Replacements results = source.initial;
  for (size_t i = results.size() + 1; source.has_loop_ports && i < source.body.outputs.size();
       ++i) {
    const StoredType& type = source.body.outputs[i].declaration->type;
    if (byte_width(type.element) == 0 && type.element != ElementType::kString) throw failure;
    std::vector<int64_t> dims{0};
    for (const StoredDim& dim : type.shape.value_or(std::vector<StoredDim>{})) {
      dims.push_back(std::max<int64_t>(dim.value.value_or(0), 0));
    }
    results.emplace_back(b.constant(type.element, dims));
  }
  for (Replacement& result : results) result = fail_if(b, runs, result);
  return results;
}

/// The results of a Loop that `meet_limits` will make a Scan. A short one is better unrolled.
std::optional<Replacements> as_future_scan(Walk& walk, Builder& b, const LoopSource& source) {
  Memo& memo = walk.state<Memo>();
  bool& may_be_scan = memo.loop(walk, source.body).may_be_scan;
  const int64_t trips = b.facts().integer(source.trips).value_or(kEnd);
  if (!scans_in_place_of_loops(b.workspace()) || !source.trips || !may_be_scan ||
      memo.speculations > 0 || trips <= std::min(kMostTripsByChoice, walk.options().max_unroll)) {
    return std::nullopt;
  }
  Transaction attempt(b);
  const auto earlier = std::ssize(b.graph().nodes);
  Replacements results = as_rolled(walk, b, source);
  const auto is_unlike_scan = [&](const Node* node) {
    return node->is("Loop") ? !is_scan_like(b.workspace(), *node) : !b.workspace().is_legal(*node);
  };
  may_be_scan = attempt.added().costs == 0 && std::none_of(b.graph().nodes.begin() + earlier,
                                                           b.graph().nodes.end(), is_unlike_scan);
  if (!may_be_scan) return std::nullopt;
  attempt.commit();
  return results;
}

Outcome choose_way(Walk& walk, Builder& b, const LoopSource& source) {
  using Choice = LoopMemo::Choice;
  Choice& choice = walk.state<Memo>().loop(walk, source.body).choice;
  if (!b.target().loops || (!b.target().scan_outputs && collects_values(source))) {
    if (std::optional<Replacements> results = as_future_scan(walk, b, source)) {
      return Outcome::replaced(*std::move(results));
    }
    Result<Replacements> results =
        as_unrolled(walk, b, source, {walk.options().max_unroll, b.workspace().node_limit, true});
    if (results) return Outcome::replaced(*std::move(results));
    refuse_if_speculating(walk, source.node);
    const char* subject = b.target().loops ? "a Loop that collects values" : "this Loop";
    return Outcome::kept(as_rolled(walk, b, source, not_unrolled(b, subject, results.error())));
  }
  const auto attempt = [&](Choice way) -> std::optional<Replacements> {
    // Copies of a generator draw other numbers than one that is run again.
    const bool is_random = walk.catalog().summary(source.body).has_randomness;
    if (way == Choice::kUnrolled) {
      Result<Replacements> results =
          as_unrolled(walk, b, source, {is_random ? 1 : kMostTripsByChoice, kMostNodesByChoice});
      return results ? std::optional(*std::move(results)) : std::nullopt;
    }
    if (way != Choice::kAlternative || !source.alternative) return std::nullopt;
    return source.alternative(walk, b, source);
  };
  if (std::optional<Replacements> results =
          attempt(source.prefers_unrolling ? Choice::kUnrolled : choice)) {
    return Outcome::replaced(*std::move(results));
  }
  {
    Transaction rolled(b);
    Replacements results = as_rolled(walk, b, source);
    if (rolled.added().costs == 0 || choice == Choice::kRolled) {
      rolled.commit();
      return Outcome::kept(std::move(results));
    }
  }
  for (const Choice way : {Choice::kUnrolled, Choice::kAlternative}) {
    if (std::optional<Replacements> results = attempt(choice = way)) {
      return Outcome::replaced(*std::move(results));
    }
  }
  choice = Choice::kRolled;
  return Outcome::kept(as_rolled(walk, b, source));
}

}  // namespace

std::vector<int64_t> LoopSource::control_shape(size_t input) const {
  if (!has_loop_ports) return {};
  const std::optional<std::vector<StoredDim>>& declared =
      body.inputs[input].declaration->type.shape;
  return declared && !declared->empty() ? std::vector<int64_t>{1} : std::vector<int64_t>{};
}

Value* LoopSource::tensor(Walk& walk, const Replacements& outputs, size_t index) const {
  if (!has_loop_ports) return outputs[index].tensor;
  return walk.tensor(outputs[index], body.outputs[index].value, node);
}

std::optional<LoopSource> read_loop(Walk& walk, Builder& b, const Node& node) {
  const Graph* body = node.subgraph("body");
  const size_t operands = std::max<size_t>(node.inputs.size(), 2);
  if (!body || body->inputs.size() != operands || body->outputs.size() + 1 < operands ||
      body->outputs.size() != node.outputs.size() + 1) {
    return std::nullopt;
  }
  LoopSource source{node, *body, true, walk.tensor(node.input(0), node),
                    walk.tensor(node.input(1), node)};
  for (size_t i = 2; i < operands; ++i) {
    const Replacement& initial = source.initial.emplace_back(walk.lookup(node.inputs[i]));
    if (!initial.tensor && !initial.compound) return std::nullopt;
  }
  source.run = [&walk, body](Builder& inside, Replacements inputs, GraphMode mode,
                             std::span<Value* const> destinations) {
    return walk.rewrite_graph(inside, *body, std::move(inputs), mode, destinations);
  };
  const bool never_runs =
      b.facts().integer(source.trips) == 0 || b.facts().integer(source.condition) == 0;
  source.prefers_unrolling = never_runs && walk.follows_rewrite(node);
  return source;
}

Outcome rewrite_trips(Walk& walk, Builder& b, const LoopSource& source) {
  try {
    return choose_way(walk, b, source);
  } catch (const CertainFailure& failure) {
    return Outcome::replaced(without_trips(b, source, failure));
  }
}

Outcome rewrite_loop(Walk& walk, Builder& b, const Node& node) {
  const std::optional<LoopSource> source = read_loop(walk, b, node);
  return source ? rewrite_trips(walk, b, *source) : Outcome::declined();
}

}  // namespace cleave::control
