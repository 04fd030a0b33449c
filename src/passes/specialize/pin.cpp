// The extents that the user fixes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/suggest.h"
#include "passes/specialize/specialize.h"

namespace cleave::specialize {
namespace {

/// Exporters name a derived dimension by its formula, such as "seq - 8".
bool is_formula_of(std::string_view formula, std::string_view name) {
  const auto is_in_word = [&](size_t at) {
    return at < formula.size() &&
           (std::isalnum(static_cast<unsigned char>(formula[at])) != 0 || formula[at] == '_');
  };
  for (size_t at = formula.find(name); at != std::string_view::npos;
       at = formula.find(name, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + name.size())) return true;
  }
  return false;
}

}  // namespace

std::set<std::string> symbolic_dims(const Graph& graph) {
  std::set<std::string> names;
  for (const Port& port : graph.inputs) {
    for (const StoredDim& dim : port.declaration->type.shape.value_or(std::vector<StoredDim>{})) {
      if (!dim.name.empty()) names.insert(dim.name);
    }
  }
  return names;
}

std::string pin_options(const std::set<std::string>& names) {
  return fmt::format("--dim {}=N", fmt::join(names, "=N --dim "));
}

bool pin_dims(Workspace& workspace) {
  Model& model = workspace.model;
  const LowerOptions& options = workspace.options;
  if (options.dims.empty()) return false;
  const std::set<std::string> names = symbolic_dims(*model.graph);
  for (const auto& [name, extent] : options.dims) {
    if (!names.contains(name)) {
      throw Refusal({"option.unknown-dim", fmt::format("no input has a dimension named '{}'", name),
                     "--dim pins a symbolic dimension of the inputs", suggest(name, names)});
    }
    if (extent < 0) {
      throw Refusal({"option.bad-dim",
                     fmt::format("the dimension '{}' is given as {}", name, extent),
                     "an extent is not negative", "give the real extent, or leave the option out"});
    }
  }
  for (std::vector<Port>* ports :
       {&model.graph->inputs, &model.graph->outputs, &model.graph->annotations}) {
    for (Port& port : *ports) {
      Declaration pinned = *port.declaration;
      for (size_t i = 0; pinned.type.shape && i < pinned.type.shape->size(); ++i) {
        StoredDim& dim = (*pinned.type.shape)[i];
        const auto found = options.dims.find(dim.name);
        const auto is_mentioned = [&](const auto& pin) {
          return is_formula_of(dim.name, pin.first);
        };
        if (found != options.dims.end()) {
          // A list keeps the name, which tells the pin from an extent of the exporter's example.
          dim = {found->second, pinned.type.is_sequence ? dim.name : "", dim.opaque};
        } else if (!names.contains(dim.name) && std::ranges::any_of(options.dims, is_mentioned)) {
          dim.name.clear();
        } else {
          continue;
        }
        if (pinned.type.is_tensor()) pinned.encoded_type = {};
        port.declaration = nullptr;
      }
      if (!port.declaration) port.declaration = &model.declarations.emplace_back(std::move(pinned));
    }
  }
  return workspace.is_pinned = true;
}

}  // namespace cleave::specialize
