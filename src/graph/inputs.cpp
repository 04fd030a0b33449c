#include "graph/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace cleave::ir {

std::vector<Port> feedable_inputs(const Model& model) {
  return model.ir_version < 4 ? required_inputs(*model.graph) : model.graph->inputs;
}

const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  const auto found =
      std::ranges::find_if(ports, [&](const Port& port) { return port.value->name == name; });
  return found == ports.end() ? nullptr : &*found;
}

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), [](const Port& port) { return port.value->name; });
  return names;
}

std::vector<Port> required_inputs(const Graph& graph) {
  std::vector<Port> ports = graph.inputs;
  std::erase_if(ports, [](const Port& port) { return port.value->initializer != nullptr; });
  return ports;
}

std::set<std::string> symbolic_dims(const std::vector<Port>& ports) {
  std::set<std::string> names;
  for (const Port& port : ports) {
    for (const StoredDim& dim : port.declaration->type.shape.value_or(std::vector<StoredDim>{})) {
      if (!dim.name.empty()) names.insert(dim.name);
    }
  }
  return names;
}

std::optional<size_t> element_index(const std::string& key, const std::string& list) {
  if (key == list || list_name(key) != list) return std::nullopt;
  uint16_t index = 0;
  std::from_chars(key.data() + list.size() + 1, key.data() + key.size(), index);
  return key == fmt::format("{}.{}", list, index) ? std::optional<size_t>(index) : std::nullopt;
}

}  // namespace cleave::ir
