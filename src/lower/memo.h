// What earlier attempts at a node found out. A loop's body is lowered again until its guesses hold;
// starting from the last guesses keeps nested loops from multiplying the attempts.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lower/elements.h"

namespace cleave::lower {

/// What about a carried tensor's shape has been seen to change from trip to trip.
struct Variation {
  bool in_rank = false;
  std::vector<bool> on_axis{};
};

struct CarryMemo {
  /// How a carried sequence is held, from the cheapest way to the one that always works.
  enum class Mode { kAdditions, kSlots, kJoined };

  Mode mode = Mode::kAdditions;
  bool needs_last = false;
  bool may_be_absent = false;
  Elements elements{};
  Layout layout{};
  std::vector<Variation> tensors{};
};

struct LoopMemo {
  enum class Unrolling { kUntried, kPays, kFails };

  Unrolling unrolling = Unrolling::kUntried;
  bool makes_every_trip = false;  ///< Whether, last time, only the trip count could end it.
  std::vector<CarryMemo> carried{};
};

struct Memo {
  std::unordered_map<const Graph*, LoopMemo> loops;  ///< By the original body.
  std::unordered_set<const Graph*> failing_branches;
  double nodes_inlined_for_facts = 0;
};

}  // namespace cleave::lower
