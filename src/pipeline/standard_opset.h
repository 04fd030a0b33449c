#pragma once

#include "cleave/targets.h"
#include "graph/model.h"

namespace cleave::pipeline {

/// The version, from 1 on, at which the standard operators of a model are read and new ones are
/// spelled. Refuses a model that uses them and names none.
int64_t standard_opset(const ir::Model& model, const Target& target);

}  // namespace cleave::pipeline
