// The ways to rewrite anything that repeats a graph: a Loop, or what a pass presents as one.
#pragma once

#include <functional>
#include <optional>

#include "passes/control/memo.h"

namespace cleave::control {

struct LoopSource {
  const Node& node;
  const Graph& body;
  bool has_loop_ports = true;  ///< If not, only `run` knows what the body's ports mean.
  Value* trips = nullptr;
  Value* condition = nullptr;
  Replacements initial{};
  /// One trip: from (counter, condition, carried...) to (condition, carried..., scanned...). The
  /// last two arguments are those of Walk::rewrite_graph.
  std::function<Replacements(Builder&, Replacements, GraphMode, std::span<Value* const>)> run{};
  bool prefers_unrolling = false;
  /// Another way, which is tried if the loop pads or copies, and cannot be unrolled.
  std::optional<Replacements> (*alternative)(Walk&, Builder&, const LoopSource&) = nullptr;
  /// If the last trip is made apart from the loop, the number of trips with that one.
  std::optional<Dim> trips_with_last{};

  bool has_scan_outputs() const {
    return has_loop_ports && body.outputs.size() > initial.size() + 1;
  }
  /// The shape of the counter or the condition: onnxruntime follows a body that declares it as [1].
  std::vector<int64_t> control_shape(size_t input) const;
  /// One of the tensors that `run` gave.
  Value* tensor(Walk& walk, const Replacements& outputs, size_t index) const;
};

/// Nothing if the node is no well-formed Loop.
std::optional<LoopSource> read_loop(Walk& walk, Builder& b, const Node& node);

/// Picks among the ways below.
Outcome rewrite_trips(Walk& walk, Builder& b, const LoopSource& source);

/// The node's results, from a Loop that carries tensors. `obstacle` is why it could not go.
Replacements as_rolled(Walk& walk, Builder& b, const LoopSource& source,
                       const std::optional<Diagnostic>& obstacle = {});

/// A loop this short is unrolled if that spares it padding, packing, a growing tensor or a Scan.
constexpr int64_t kMostTripsByChoice = 32;

struct UnrollLimits {
  int64_t trips;
  size_t nodes;
  bool allows_early_exit = false;  ///< Whether trips that a run may skip are computed all the same.
};

/// The node's results, from one copy of the body for each trip; or else `why` and `how` for
/// `not_unrolled`, as the next two give.
Result<Replacements> as_unrolled(Walk& walk, Builder& b, const LoopSource& source,
                                 const UnrollLimits& limits);
Diagnostic seeded_generator();
Diagnostic too_many_trips(int64_t trips, int64_t most);

/// The report on a loop that the target cannot run. `subject` is such as "this Loop".
Diagnostic not_unrolled(Builder& b, std::string_view subject, const Diagnostic& reason);

}  // namespace cleave::control
