// Cuts a lowered model in two: the largest leading part that the target runs, and the rest.
#pragma once

#include "cleave/report.h"
#include "emit/workspace.h"

namespace cleave::partition {

using namespace emit;

struct Partition {
  enum class Outcome {
    kWhole,    ///< The target runs every node.
    kCut,      ///< The workspace's model is now the engine's part.
    kNothing,  ///< The target runs nothing that the rest needs.
  };

  Outcome outcome = Outcome::kWhole;
  /// Borrows its nodes and values from the workspace's model, and their links stay that model's, so
  /// it is only fit to be written. Unless there is a cut, it hands each output on.
  Model rest{};
  Report::Rest summary{};  ///< Without the causes.
};

/// Runs after the last pass. Requires that no name is a hint, since both models go by them.
Partition partition(Workspace& workspace);

}  // namespace cleave::partition
