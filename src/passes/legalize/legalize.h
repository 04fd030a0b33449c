// Fits the model to its engine, and to the way in which runtimes load it.
#pragma once

#include "rewrite/walk.h"

namespace cleave::legalize {

using namespace rewrite;

Outcome repair_split(Walk& walk, Builder& b, const Node& node);
Outcome repair_range(Walk& walk, Builder& b, const Node& node);

inline void add_patterns(Patterns& patterns) {
  patterns.add("Split", repair_split);
  patterns.add("Range", repair_range);
}

/// A pass: rewrites the nodes that break a limit of the target.
bool meet_limits(Workspace& workspace);
/// A pass: declares the ports that have no declaration, and corrects those near a rewrite.
bool settle_declarations(Workspace& workspace);
/// A pass: keeps onnxruntime from acting on the shapes that it infers wrongly.
bool add_shields(Workspace& workspace);

/// The last check, which changes nothing: reports each node that the target cannot run.
bool check_legality(Workspace& workspace);

}  // namespace cleave::legalize
