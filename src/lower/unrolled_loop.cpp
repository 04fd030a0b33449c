#include "lower/loop.h"
#include "lower/ops.h"

namespace cleave::lower {

std::optional<Bindings> lower_unrolled(Lowering& lowering, Builder& b, const LoopSource& source,
                                       int64_t most_trips, size_t most_nodes) {
  // Copies of a seeded generator would all give the same numbers.
  if (lowering.catalog.summary(source.body).has_seeded_randomness) return std::nullopt;
  const std::optional<int64_t> trips = source.trips ? b.facts().integer(source.trips) : kEnd;
  std::optional<int64_t> goes_on = source.condition ? b.facts().integer(source.condition) : 1;
  if (!trips) return std::nullopt;

  const Journal::Mark start = b.journal().mark();
  const size_t first_node = b.workspace().model.nodes.size();
  const size_t first_origin = b.count_origins();
  const auto give_up = [&] {
    b.forget_origins(first_origin);
    b.journal().rewind(start);
    return std::nullopt;
  };
  Bindings carried = source.initial;
  const size_t first_scan = carried.size() + 1;
  std::vector<std::vector<Value*>> scanned(source.is_map ? 0
                                                         : source.body.outputs.size() - first_scan);
  for (int64_t trip = 0; trip < *trips && goes_on != 0; ++trip) {
    if (!goes_on || trip >= most_trips ||
        b.workspace().model.nodes.size() - first_node > most_nodes)
      return give_up();
    carried.insert(carried.begin(),
                   {b.constant(ElementType::kInt64, control_shape(source, 0), {trip}),
                    b.constant(ElementType::kBool, control_shape(source, 1), {1})});
    carried = source.run(b, std::move(carried), Placement::kInline, {});
    const auto tensor = [&](size_t output) {
      return source.is_map
                 ? std::get<Value*>(carried[output])
                 : lowering.tensor(carried[output], source.body.outputs[output].value, source.node);
    };
    goes_on = b.facts().integer(tensor(0));
    // With no condition coming in, runtimes disagree on whether the one going out counts.
    if (!source.condition && goes_on != 1) return give_up();
    for (size_t i = 0; i < scanned.size(); ++i)
      scanned[i].push_back(unsqueeze(b, tensor(first_scan + i), 0));
    carried.resize(first_scan);
    carried.erase(carried.begin());
  }
  for (std::vector<Value*>& rows : scanned) {
    if (rows.empty()) return give_up();
    carried.emplace_back(concat(b, std::move(rows)));
  }
  b.journal().add_change();
  return touched(std::move(carried));
}

}  // namespace cleave::lower
