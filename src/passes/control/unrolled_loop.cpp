#include "emit/ops.h"
#include "emit/transaction.h"
#include "passes/control/loop.h"

namespace cleave::control {

std::optional<Replacements> as_unrolled(Walk& walk, Builder& b, const LoopSource& source,
                                        int64_t most_trips, size_t most_nodes) {
  // Copies of a seeded generator would all give the same numbers.
  if (walk.catalog().summary(source.body).has_seeded_randomness) return std::nullopt;
  const std::optional<int64_t> trips = source.trips ? b.facts().integer(source.trips) : kEnd;
  std::optional<int64_t> goes_on = source.condition ? b.facts().integer(source.condition) : 1;
  if (!trips) return std::nullopt;

  Transaction attempt(b);
  Replacements carried = source.initial;
  const size_t first_scan = carried.size() + 1;
  std::vector<std::vector<Value*>> scanned(
      source.has_scan_outputs() ? source.body.outputs.size() - first_scan : 0);
  for (int64_t trip = 0; trip < *trips && goes_on != 0; ++trip) {
    if (!goes_on || trip >= most_trips || attempt.added().nodes > most_nodes) return std::nullopt;
    carried.insert(carried.begin(),
                   {b.constant(ElementType::kInt64, source.control_shape(0), {trip}),
                    b.constant(ElementType::kBool, source.control_shape(1), {1})});
    carried = source.run(b, std::move(carried), GraphMode::kInline, {});
    goes_on = b.facts().integer(source.tensor(walk, carried, 0));
    // With no condition coming in, runtimes disagree on whether the one going out counts.
    if (!source.condition && goes_on != 1) return std::nullopt;
    for (size_t i = 0; i < scanned.size(); ++i) {
      scanned[i].push_back(unsqueeze(b, source.tensor(walk, carried, first_scan + i), 0));
    }
    carried.resize(first_scan);
    carried.erase(carried.begin());
  }
  for (std::vector<Value*>& rows : scanned) {
    if (rows.empty()) return std::nullopt;
    carried.emplace_back(concat(b, std::move(rows)));
  }
  attempt.commit();
  return carried;
}

}  // namespace cleave::control
