// Fits the model to its engine, and to the way in which runtimes load it.
#pragma once

#include "rewrite/walk.h"

namespace cleave::legalize {

using namespace rewrite;

inline void add_patterns(Patterns& patterns) {
  CLEAVE_PATTERN("Split", repair_split);
  CLEAVE_PATTERN("Range", repair_range);
}

/// A pass: rewrites the nodes that break a limit of the target.
bool meet_limits(Workspace& workspace);
/// A pass: for a target that cannot return an input, returns a copy, named with this suffix.
bool copy_returned_inputs(Workspace& workspace);
constexpr std::string_view kReturnedSuffix = ".out";
/// A pass: declares the ports that have no declaration, and corrects the rest if anything changed.
bool settle_declarations(Workspace& workspace);
/// A pass: keeps onnxruntime from acting on the shapes that it infers wrongly.
bool add_shields(Workspace& workspace);
/// A pass: keeps onnxruntime from taking extents to be equal because they share a name.
bool separate_namesakes(Workspace& workspace);
/// A pass: for a target without dynamic shapes, declares each shape, or says why it is no constant.
bool write_static_shapes(Workspace& workspace);

/// The last check, which changes nothing: reports each node that the target cannot run.
bool check_legality(Workspace& workspace);
/// Runs after all else. Gives the model the target's newest opset, if its own is newer and no node
/// minds, and then returns the note that says so.
std::optional<Diagnostic> lower_opset(Workspace& workspace);

}  // namespace cleave::legalize
