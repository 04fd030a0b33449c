// What a front end needs to offer the next try: the model's inputs, and the options to add.
#pragma once

#include <vector>

#include "cleave/report.h"
#include "emit/workspace.h"

namespace cleave::pipeline {

std::vector<Report::Input> describe_inputs(const ir::Model& model);

/// Where a few integers among the inputs decide the shape that makes a node illegal, adds to the
/// obstacle's advice that they can be pinned.
void advise_values(Report& report, emit::Workspace& workspace);

/// Each option that the report's advice names, once, and `--rest` if a node is illegal.
std::vector<Report::Remedy> find_remedies(const Report& report, const emit::Workspace& workspace);

}  // namespace cleave::pipeline
