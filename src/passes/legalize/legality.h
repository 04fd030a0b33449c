// What a target can run, as data.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewrite/edit.h"

namespace cleave::legalize {

using namespace rewrite;

/// Something that the target cannot run, and the ways around it.
struct Limit {
  std::string_view op;  ///< A standard operator, or empty for any.
  /// Null if no node of the operator runs.
  std::function<bool(Workspace&, const Node&)> is_broken_by;
  /// Tried in order, as `edit_nodes` would, until one succeeds.
  std::vector<Edited (*)(Builder&, Node&)> rewrites;
  /// What to report if none does. `what` continues "the target cannot run".
  Diagnostic complaint;
  /// If set, it gives the complaint's `what` for one node.
  std::string (*describe)(Workspace&, const Node&) = nullptr;
  /// Whether nodes break it because earlier ones do. The report has only the obstacles where it
  /// starts.
  bool is_inherited = false;
};

class Legality {
 public:
  explicit Legality(const Target& target);

  /// Null if the target runs the node, though perhaps not those in its subgraphs. Of several
  /// limits, one that has rewrites comes first.
  const Limit* broken_limit(Workspace& workspace, const Node& node) const;
  /// Why the target cannot run the node, as the report says it; nothing if it can.
  std::optional<Diagnostic> complaint(Workspace& workspace, const Node& node) const;

 private:
  std::vector<Limit> limits_;
};

/// A complaint for each output of the model that the target would leave out of its results.
std::vector<Diagnostic> lost_outputs(Workspace& workspace);

/// The model's inputs that are outputs too, if the target cannot have that.
std::vector<Port> unreturnable_inputs(const Workspace& workspace);

/// Whether the model is to get the target's newest opset in place of its own.
bool wants_lower_opset(const Workspace& workspace);

// Each gives the limit if the target has it.
std::optional<Limit> static_shapes_limit(const Target& target);
std::optional<Limit> loop_limit(const Target& target);
std::optional<Limit> split_limit(const Target& target);
std::optional<Limit> concat_limit(const Target& target);
std::optional<Limit> zero_trips_limit(const Target& target);
std::optional<Limit> empty_constants_limit(const Target& target);
std::optional<Limit> opset_limit(const Target& target);
std::optional<Limit> operator_limit(const Target& target);
std::optional<Limit> type_limit(const Target& target);
std::optional<Limit> gap_limit(const Target& target);
std::optional<Limit> transpose_limit(const Target& target);
std::optional<Limit> rank_limit(const Target& target);
std::optional<Limit> empty_tensors_limit(const Target& target);
std::optional<Limit> dynamic_split_limit(const Target& target);
std::optional<Limit> data_shapes_limit(const Target& target);
std::optional<Limit> branch_shapes_limit(const Target& target);
std::optional<Limit> carried_shapes_limit(const Target& target);

}  // namespace cleave::legalize
