// Only the last chunk of a cut can be short. With that trip taken out of a loop over the chunks,
// the others give results of one shape, which a scan output collects without padding.
#include <algorithm>

#include "lower/loop.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

/// Each level of peeled loops doubles the innermost body.
constexpr int kMostLevels = 2;

/// Whether the model fails after no trips, since a list that is still empty is then concatenated.
bool needs_a_trip(const LoopSource& source) {
  const auto concatenates = [](const Node* reader) { return reader->is("ConcatFromSequence"); };
  for (size_t i = 0; i < source.initial.size(); ++i) {
    const Sequence* list = std::get_if<Sequence>(&source.initial[i]);
    const Value* result = source.node.outputs[i];
    if (list && !list->inherited && is_surely_empty(list->back) && result &&
        std::ranges::any_of(result->readers, concatenates)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool can_peel(Lowering& lowering, const LoopSource& source) {
  const Catalog::Summary& body = lowering.catalog.summary(source.body);
  return body.call_depth <= kMostLevels && !body.has_randomness && !source.has_scan_outputs() &&
         lowering.memo.loops[&source.body].makes_every_trip && needs_a_trip(source);
}

std::optional<Bindings> lower_peeled(Lowering& lowering, Builder& b, const LoopSource& source) try {
  Value* last = sub(b, as_index(b, source.trips), 1);
  LoopSource others = source;
  others.trips = as_scalar(b, last);
  others.trips_with_last = b.facts(source.trips).scalar();
  Bindings state = lower_rolled(lowering, b, others);
  state.insert(state.begin(), {control_shape(source, 0).empty() ? others.trips : last,
                               b.constant(ElementType::kBool, control_shape(source, 1), {1})});
  Demands demands = lowering.demands_on(source.node);
  demands.insert(demands.begin(), std::nullopt);
  state = source.run(b, std::move(state), Placement::kInline, demands);
  state.erase(state.begin());
  return touched(std::move(state));
} catch (const CertainFailure&) {
  return std::nullopt;
}

}  // namespace cleave::lower
