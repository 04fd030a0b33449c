// The graphs of `training_info` stay opaque, but they continue the main graph and know its values
// by name. In a model that has been read, one node without outputs stands in for them.
#pragma once

#include <string_view>
#include <vector>

#include "graph/model.h"

namespace cleave::onnx {

using namespace ir;

/// Adds that node, so that no pass removes what the encoded TrainingInfoProtos use, and reserves
/// their names.
void add_training_reader(Model& model, const std::vector<std::string_view>& training);

/// Removes `training_info` from a model that no longer has that node. Says whether there was any.
bool drop_training(Model& model);

bool is_training_reader(const Node& node);

struct LostName {
  std::string_view name;
  const Value* value;
};
/// The values that the node reads, whose first names the graph no longer has.
std::vector<LostName> lost_names(const Graph& graph, const Node& reader);

}  // namespace cleave::onnx
