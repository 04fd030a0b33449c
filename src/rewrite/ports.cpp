#include "rewrite/ports.h"

#include <fmt/format.h>

#include "emit/types.h"

namespace cleave::rewrite {

void Ports::rewrite(const Graph& original) {
  Graph& graph = b_.graph();
  Replacements inputs;
  for (const Port& port : original.inputs) inputs.push_back(take_in(port));
  const Replacements outputs =
      walk_.rewrite_graph(b_, original, std::move(inputs), GraphMode::kOwnGraph);
  std::unordered_map<const Value*, Value*> tensors;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Port& port = original.outputs[i];
    if (const auto parts = parts_.find(port.value); parts != parts_.end()) {
      graph.outputs.insert(graph.outputs.end(), parts->second.begin(), parts->second.end());
    } else if (outputs[i].compound) {
      if (port.declaration->type.is_tensor()) refuse_as_tensor(*port.value);
      outputs[i].compound->give_out(walk_, *this, port);
    } else {
      Value*& value = tensors[port.value];
      if (!value) value = name_output(outputs[i].tensor, port.value->name);
      graph.outputs.push_back({value, port.declaration});
    }
  }
  graph.name = original.name;
  graph.opaque = original.opaque;
  if (!walk_.options().flatten_io) return;
  // An inner value gives way to a new port of its name.
  for (Value& value : b_.workspace().model.values) {
    const auto port = by_name_.find(value.name);
    if (port != by_name_.end() && port->second != &value) value.name_is_hint = true;
  }
}

Replacement Ports::take_in(const Port& port) {
  const std::vector<Port>& inputs = b_.graph().inputs;
  const auto first = std::ssize(inputs);
  for (const auto& state : walk_.patterns().states()) {
    if (std::optional<Replacement> replacement = state->take_in(walk_, *this, port)) {
      ++b_.workspace().tally.replaced;
      if (!replacement->compound) return *replacement;
      parts_[port.value].assign(inputs.begin() + first, inputs.end());
      replacement->compound->on_bind(b_, *port.value);
      return *replacement;
    }
  }
  return add_input(port.value->name, port.declaration);
}

void Ports::claim(Value* value, const std::string& name) {
  if (!by_name_.try_emplace(name, value).second) {
    throw Refusal({"option.name-taken",
                   fmt::format("--flatten-io would give two inputs or outputs the name '{}'", name),
                   "a list's parts are named after it", "rename one of them in the model"});
  }
  value->name = name;
  value->name_is_hint = false;
}

Value* Ports::add_input(const std::string& name, const Declaration* declaration) {
  Value* value = b_.workspace().model.add_value(b_.graph(), name);
  claim(value, name);
  if (declaration->type.is_tensor()) b_.describe(value, b_.facts().of_input(declaration->type));
  b_.graph().inputs.push_back({value, declaration});
  return value;
}

Value* Ports::name_output(Value* value, const std::string& name) {
  if (const auto port = by_name_.find(name); port != by_name_.end() && port->second == value) {
    return value;
  }
  const bool can_be_named =
      value->producer && !value->is_output && (value->name_is_hint || value->name == name);
  if (!can_be_named && (value->name != name || !value->initializer)) {
    value = b_.unshared_op("Identity", {value});
  }
  value->is_output = true;
  claim(value, name);
  return value;
}

void Ports::add_output(Value* value, const std::string& name, const Port& original,
                       const StoredType& otherwise) {
  value = name_output(value, name);
  StoredType type = type_from_facts(b_.facts(), value, true);
  if (!type.shape) type.shape = otherwise.shape;
  b_.graph().outputs.push_back(
      {value, add_declaration(b_.workspace().model, std::move(type), original.declaration)});
}

}  // namespace cleave::rewrite
