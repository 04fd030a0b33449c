// The options that would fix what is still open, spelled for a shell.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/shell.h"
#include "graph/inputs.h"
#include "passes/specialize/specialize.h"

namespace cleave::specialize {
namespace {

std::string option(std::string_view flag, const std::string& name, std::string_view value) {
  return fmt::format("{} {}", flag, shell_word(fmt::format("{}={}", name, value)));
}

std::string options_for(std::string_view flag, const std::set<std::string>& names,
                        std::string_view value) {
  std::vector<std::string> options;
  options.reserve(names.size());
  for (const std::string& name : names) options.push_back(option(flag, name, value));
  return fmt::to_string(fmt::join(options, " "));
}

bool is_open(const StoredDim& dim) { return !(dim.value >= 0); }

std::string shape_option(const Port& port) {
  const std::optional<std::vector<StoredDim>>& shape = port.declaration->type.shape;
  if (!shape) return option("--shape", port.value->name, "N,...");
  std::vector<std::string> extents;
  for (const StoredDim& dim : *shape)
    extents.push_back(is_open(dim) ? "N" : std::to_string(*dim.value));
  return option("--shape", port.value->name, fmt::to_string(fmt::join(extents, ",")));
}

}  // namespace

std::string pin_options(const std::set<std::string>& names) {
  return options_for("--dim", names, "N");
}

std::string value_options(const std::set<std::string>& names) {
  return options_for("--value", names, "X");
}

std::string missing_pins(const Graph& original, const Graph& lowered) {
  const std::set<std::string> names = symbolic_dims(original.inputs);
  std::set<std::string> lists;
  for (const Port& port : original.inputs) {
    if (port.declaration->type.is_sequence) lists.insert(port.value->name);
  }
  std::set<std::string> dims;
  std::vector<std::string> options;
  for (const Port& port : lowered.inputs) {
    const std::string& name = port.value->name;
    const StoredType& type = port.declaration->type;
    if (!type.is_tensor() || (type.shape && std::ranges::none_of(*type.shape, is_open))) continue;
    const auto needs_shape = [&](const StoredDim& dim) {
      return is_open(dim) && (is_placeholder(dim.name) || !names.contains(dim.name));
    };
    if (lists.contains(list_name(name)) && !element_index(name, list_name(name))) {
      if (name.ends_with(".data")) options.push_back(option("--length", list_name(name), "N"));
    } else if (!type.shape || std::ranges::any_of(*type.shape, needs_shape)) {
      options.push_back(shape_option(port));
    } else {
      for (const StoredDim& dim : *type.shape) {
        if (is_open(dim)) dims.insert(dim.name);
      }
    }
  }
  if (!dims.empty()) options.insert(options.begin(), pin_options(dims));
  return fmt::to_string(fmt::join(options, " "));
}

}  // namespace cleave::specialize
