// Only the last chunk of a cut can be short. With that trip taken out of a loop over the chunks,
// the others give results of one shape, which a scan output collects without padding.
#include "passes/sequences/loops/peeled_loop.h"

#include <algorithm>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "passes/sequences/sequences.h"

namespace cleave::sequences {
namespace {

using control::LoopSource;

/// Each level of peeled loops doubles the innermost body.
constexpr int kMostLevels = 2;

/// Whether the model fails after no trips, since a list that is still empty is then concatenated.
bool needs_a_trip(const LoopSource& source) {
  const auto concatenates = [](const Node* reader) { return reader->is("ConcatFromSequence"); };
  for (size_t i = 0; i < source.initial.size(); ++i) {
    const ListValue* sequence = list_in(source.initial[i]);
    const Value* result = source.node.outputs[i];
    if (sequence && !sequence->inherited && is_surely_empty(sequence->list) && result &&
        std::ranges::any_of(result->readers, concatenates)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Replacements> as_peeled(Walk& walk, Builder& b, const LoopSource& source) try {
  const Catalog::Summary& body = walk.catalog().summary(source.body);
  const control::LoopMemo& memo = walk.state<control::Memo>().loop(walk, source.body);
  if (!b.target().zero_trips || body.nesting > kMostLevels || body.has_randomness ||
      source.has_scan_outputs() || !memo.makes_every_trip || !needs_a_trip(source)) {
    return std::nullopt;
  }
  Transaction attempt(b);
  Value* last = sub(b, as_index(b, source.trips), 1);
  LoopSource others = source;
  others.trips = as_scalar(b, last);
  others.trips_with_last = b.facts(source.trips).scalar();
  Replacements state = control::as_rolled(walk, b, others);
  state.insert(state.begin(), {source.control_shape(0).empty() ? others.trips : last,
                               b.constant(ElementType::kBool, source.control_shape(1), {1})});
  std::vector<Value*> destinations = source.node.outputs;
  destinations.insert(destinations.begin(), nullptr);
  state = source.run(b, std::move(state), GraphMode::kInline, destinations);
  state.erase(state.begin());
  if (!memo.makes_every_trip || attempt.added().costs > 0) return std::nullopt;
  attempt.commit();
  return state;
} catch (const CertainFailure&) {
  return std::nullopt;  // That a chunk is full was only a guess.
}

Outcome rewrite_list_loop(Walk& walk, Builder& b, const Node& node) {
  std::optional<LoopSource> source = control::read_loop(walk, b, node);
  if (!source || !needs_a_trip(*source)) return Outcome::declined();
  source->alternative = as_peeled;
  return control::rewrite_trips(walk, b, *source);
}

}  // namespace cleave::sequences
