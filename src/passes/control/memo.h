// What earlier attempts at a node found out. A loop's body is rewritten again until its guesses
// hold; starting from the last guesses keeps nested loops from multiplying the attempts.
#pragma once

#include <any>
#include <map>
#include <unordered_set>
#include <vector>

#include "rewrite/walk.h"

namespace cleave::control {

using namespace rewrite;

struct LoopMemo {
  enum class Choice { kOpen, kRolled, kUnrolled, kAlternative };

  Choice choice = Choice::kOpen;
  bool makes_every_trip = false;     ///< Whether, last time, only the trip count could end it.
  bool may_be_scan = true;           ///< False once an attempt found it unlike a Scan.
  std::vector<Variation> tensors{};  ///< By carried value, as is the next.
  std::vector<std::any> compounds{};
};

struct Memo : PassState {
  void begin(Walk&) override { *this = {}; }

  /// Each call of a function has its own, since its shapes may differ.
  LoopMemo& loop(const Walk& walk, const Graph& body) { return loops[{walk.call_site(), &body}]; }

  std::map<std::pair<size_t, const Graph*>, LoopMemo> loops;
  std::unordered_set<const Graph*> failing_branches;
  int speculations = 0;  ///< How many are under way, one inside the other.
  double nodes_inlined_for_facts = 0;
};

}  // namespace cleave::control
