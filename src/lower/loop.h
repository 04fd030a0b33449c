// Loop and SequenceMap, which differ only in where their trips come from.
#pragma once

#include <functional>

#include "lower/lowering.h"

namespace cleave::lower {

struct LoopSource {
  const Node& node;
  const Graph& body;
  bool is_map = false;  ///< If so, the body's ports are not the loop's.
  Value* trips = nullptr;
  Value* condition = nullptr;
  Bindings initial{};
  /// One trip: from (counter, condition, carried...) to (condition, carried..., scanned...).
  std::function<Bindings(Builder&, Bindings, Placement, const Demands&)> run{};
  /// If the last trip is made apart from the loop, the number of trips with that one.
  std::optional<Dim> trips_with_last{};

  bool has_scan_outputs() const { return !is_map && body.outputs.size() > initial.size() + 1; }
};

/// The node's results, from a Loop that carries tensors.
Bindings lower_rolled(Lowering& lowering, Builder& b, const LoopSource& source);

/// The node's results, from one copy of the body for each trip; nothing if the number of trips is
/// not known or passes a limit.
std::optional<Bindings> lower_unrolled(Lowering& lowering, Builder& b, const LoopSource& source,
                                       int64_t most_trips, size_t most_nodes);

/// The node's results, from a Loop without its last trip and a copy of the body for that trip;
/// nothing if either part would fail, which says nothing about the loop as a whole.
/// `can_peel` goes by what `lower_rolled` has just found out.
bool can_peel(Lowering& lowering, const LoopSource& source);
std::optional<Bindings> lower_peeled(Lowering& lowering, Builder& b, const LoopSource& source);

/// The shape of the counter or the condition: onnxruntime follows a body that declares it as [1].
std::vector<int64_t> control_shape(const LoopSource& source, size_t input);

}  // namespace cleave::lower
