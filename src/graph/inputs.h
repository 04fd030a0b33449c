// The ports of a model, by the names that its user knows.
#pragma once

#include <set>

#include "graph/model.h"

namespace cleave::ir {

/// The inputs that a caller can give. Before IR 4, those with a default are constants.
std::vector<Port> feedable_inputs(const Model& model);
/// The port of this name, or null.
const Port* find_port(const std::vector<Port>& ports, std::string_view name);
std::vector<std::string> names_of(const std::vector<Port>& ports);
/// The inputs that have no default.
std::vector<Port> required_inputs(const Graph& graph);

/// The names of the ports' dimensions.
std::set<std::string> symbolic_dims(const std::vector<Port>& ports);

/// The list that a port of this name would be a part of.
inline std::string list_name(const std::string& part) { return part.substr(0, part.rfind('.')); }

/// For "images.3", 3.
std::optional<size_t> element_index(const std::string& key, const std::string& list);

}  // namespace cleave::ir
