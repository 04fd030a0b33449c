// Local changes to a finished model, for passes that need no walk.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "emit/builder.h"

namespace cleave::rewrite {

using namespace emit;

/// A value for each output of the edited node, or nothing to leave the node as it is.
using Edited = std::optional<std::vector<Value*>>;

/// Shows `edit` each node that `wants` picks, with a builder that stands where the node stood. The
/// values that it returns take over the readers, names and facts of the node's outputs. To keep the
/// node among its new ones, it calls `put_back`. Says whether any node was edited.
bool edit_nodes(Workspace& workspace, const std::function<bool(const Node&)>& wants,
                const std::function<Edited(Builder&, Node&)>& edit);

/// Gives the node a new value as this output, with the same facts, and returns it.
Value* renew_output(Builder& b, Node& node, size_t index);

}  // namespace cleave::rewrite
