// Writes what the user fixes into the model, where runtimes enforce it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "passes/specialize/pins.h"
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

void pin_dims(Model& model, const std::map<std::string, int64_t>& dims) {
  const std::set<std::string> names = symbolic_dims(model.graph->inputs);
  for (std::vector<Port>* ports :
       {&model.graph->inputs, &model.graph->outputs, &model.graph->annotations}) {
    for (Port& port : *ports) {
      Declaration pinned = *port.declaration;
      for (size_t i = 0; pinned.type.shape && i < pinned.type.shape->size(); ++i) {
        StoredDim& dim = (*pinned.type.shape)[i];
        const auto found = dims.find(dim.name);
        const auto is_mentioned = [&](const auto& pin) {
          return is_formula_of(dim.name, pin.first);
        };
        if (found != dims.end()) {
          // A list keeps the name, which tells the pin from an extent of the exporter's example.
          dim = {found->second, pinned.type.is_sequence ? dim.name : "", dim.opaque};
        } else if (!names.contains(dim.name) && std::ranges::any_of(dims, is_mentioned)) {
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
}

void require_flat(const LowerOptions& options, const std::string& key, const StoredType& type) {
  if (type.is_tensor() || (options.flatten_io && type.content == StoredType::Content::kTensor))
    return;
  throw Refusal({"option.not-a-tensor", fmt::format("the input '{}' is no tensor", key),
                 "runtimes hold only a tensor to its shape",
                 "add --flatten-io, or leave the pin out"});
}

/// The walk gives an element its shape as it flattens the list.
void check_element(const LowerOptions& options, const std::string& key, const Port& list) {
  const std::string& name = list.value->name;
  require_flat(options, name, list.declaration->type);
  const auto length = options.lengths.find(name);
  const bool has_length = length != options.lengths.end();
  if (has_length && static_cast<int64_t>(*element_index(key, name)) < length->second) return;
  throw Refusal({"option.unknown-input", fmt::format("the model has no input '{}'", key),
                 has_length ? fmt::format("--length gives '{}' {} elements", name, length->second)
                            : "only a list of known length has an input for each element",
                 fmt::format("pass --length {}=N", name)});
}

void pin_shape(Workspace& workspace, Port& port, const Extents& shape) {
  require_flat(workspace.options, port.value->name, port.declaration->type);
  Declaration& pinned = workspace.model.declarations.emplace_back(*port.declaration);
  pinned.type = with_shape(pinned.type, shape);
  if (pinned.type.is_tensor()) pinned.encoded_type = {};
  port.declaration = &pinned;
}

/// Runtimes refuse a model in which an input's default does not have its declared shape.
void check_default(const Port& port, const StoredType& unpinned) {
  const StoredTensor* fallback = port.value->initializer;
  const std::optional<std::vector<StoredDim>>& shape = port.declaration->type.shape;
  if (!fallback || !shape) return;
  const auto fits = [](const StoredDim& dim, int64_t extent) {
    return !(dim.value >= 0) || dim.value == extent;
  };
  const auto holds_default = [&](const std::vector<StoredDim>& dims) {
    return std::ranges::equal(dims, fallback->dims, fits);
  };
  if (holds_default(*shape) || (unpinned.shape && !holds_default(*unpinned.shape))) return;
  std::vector<std::string> extents;
  for (const StoredDim& dim : *shape)
    extents.push_back(dim.value >= 0 ? std::to_string(*dim.value) : "?");
  throw Refusal(
      {"option.contradiction",
       fmt::format("'{}' is given the shape [{}]", port.value->name, fmt::join(extents, ", ")),
       fmt::format("its default has the shape {}", list_text(fallback->dims)),
       "give it a value too, or leave the option out"});
}

void pin_value(Model& model, const Port& port, Array contents) {
  if (!port.declaration->type.is_tensor()) {
    throw Refusal({"option.not-a-tensor",
                   fmt::format("the input '{}' is no tensor", port.value->name),
                   "only a tensor can be pinned to a value", "leave the option out"});
  }
  if (!port.value->initializer) model.graph->initializers.push_back({port.value});
  port.value->initializer =
      &model.tensors.emplace_back(StoredTensor{.type = contents.type,
                                               .dims = std::move(contents.shape),
                                               .bytes = std::move(contents.bytes),
                                               .strings = std::move(contents.strings)});
}

}  // namespace

StoredType with_shape(StoredType type, const std::vector<int64_t>& shape) {
  if (!type.shape) type.shape.emplace(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    (*type.shape)[i].value = shape[i];
    (*type.shape)[i].name = type.is_sequence ? "pinned" : "";
  }
  return type;
}

bool pin_inputs(Workspace& workspace) {
  Model& model = workspace.model;
  const LowerOptions& options = workspace.options;
  if (options.dims.empty() && options.shapes.empty() && options.values.empty()) return false;
  std::vector<Port>& inputs = model.graph->inputs;
  Pins pins(options.dims, options.shapes, options.values, feedable_inputs(model));
  const std::vector<Port> unpinned = inputs;
  pin_dims(model, pins.dims);
  for (const auto& entry : options.shapes) {
    const std::string& key = entry.first;
    if (!find_port(inputs, key)) check_element(options, key, *find_port(inputs, list_name(key)));
  }
  for (Port& port : inputs) {
    if (const auto value = pins.values.find(port.value->name); value != pins.values.end()) {
      pin_value(model, port, std::move(value->second));
    } else if (const auto shape = pins.shapes.find(port.value->name); shape != pins.shapes.end()) {
      pin_shape(workspace, port, shape->second);
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!pins.values.contains(inputs[i].value->name))
      check_default(inputs[i], unpinned[i].declaration->type);
  }
  std::erase_if(inputs, [&](const Port& port) { return pins.values.contains(port.value->name); });
  return workspace.is_pinned = true;
}

}  // namespace cleave::specialize
