// What a target can run, as data.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rewrite/edit.h"

namespace cleave::legalize {

using namespace rewrite;

/// Something that the target cannot run, and the ways around it.
struct Limit {
  std::string_view op;  ///< A standard operator, or empty for any.
  /// Null if no node of the operator runs.
  bool (*is_broken_by)(Workspace&, const Node&);
  /// Tried in order, as `edit_nodes` would, until one succeeds.
  std::vector<Edited (*)(Builder&, Node&)> rewrites;
  /// What to report if none does. `what` continues "the target cannot run".
  Diagnostic complaint;
};

class Legality {
 public:
  explicit Legality(const Target& target);

  /// Null if the target runs the node.
  const Limit* broken_limit(Workspace& workspace, const Node& node) const;

 private:
  std::vector<Limit> limits_;
};

// Each gives the limit if the target has it.
std::optional<Limit> split_limit(const Target& target);
std::optional<Limit> concat_limit(const Target& target);
std::optional<Limit> zero_trips_limit(const Target& target);
std::optional<Limit> empty_constants_limit(const Target& target);

}  // namespace cleave::legalize
