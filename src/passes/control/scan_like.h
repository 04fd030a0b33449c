// The Loops that a Scan over their counter can replace, for a target that has only Scan.
#pragma once

#include "emit/workspace.h"

namespace cleave::control {

bool scans_in_place_of_loops(const emit::Workspace& workspace);

/// Whether this Loop of the new model knows its trips before it starts, and makes each with the
/// same shapes and with nodes that the target runs.
bool is_scan_like(emit::Workspace& workspace, const ir::Node& loop);

}  // namespace cleave::control
