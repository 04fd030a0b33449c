#include "onnx/training.h"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "onnx/outline.h"
#include "onnx/schema.h"
#include "onnx/wire.h"

namespace cleave::onnx {
namespace {

constexpr const char* kReader = "training_info";
constexpr const char* kDomain = "cleave";

using Names = std::set<std::string_view>;

void add_field(Names& names, std::string_view message, uint32_t number) {
  for (FieldReader field(message); field.next();) {
    if (field.number() == number) names.insert(field.bytes());
  }
}

/// The depth of the message has been checked.
void add_names(Names& names, std::string_view message, Part part) {
  if (part == Part::kTensor) add_field(names, message, tensor_field::kName);
  for (FieldReader field(message); field.next();) {
    const auto is = [&](Part owner, uint32_t one, uint32_t other) {
      return part == owner && (field.number() == one || field.number() == other);
    };
    if (const std::optional<Part> inner = part_in(part, field.number())) {
      add_names(names, field.bytes(), *inner);
    } else if (is(Part::kNode, node_field::kInput, node_field::kOutput)) {
      names.insert(field.bytes());
    } else if (is(Part::kGraph, graph_field::kInput, graph_field::kOutput)) {
      add_field(names, field.bytes(), value_info_field::kName);
    } else if (is(Part::kTraining, training_field::kInitialBinding, training_field::kUpdate)) {
      add_field(names, field.bytes(), entry_field::kKey);
      add_field(names, field.bytes(), entry_field::kValue);
    }
  }
}

std::map<std::string_view, Value*> values_by_name(const Graph& graph) {
  std::map<std::string_view, Value*> values;
  const auto add = [&](Value* value) {
    if (value) values.emplace(value->name, value);
  };
  for (const Port& input : graph.inputs) add(input.value);
  for (const Initializer& initializer : graph.initializers) add(initializer.value);
  for (const Node* node : graph.nodes) {
    for (Value* output : node->outputs) add(output);
  }
  return values;
}

}  // namespace

void add_training_reader(Model& model, const std::vector<std::string_view>& training) {
  Names names;
  for (const std::string_view info : training) add_names(names, info, Part::kTraining);
  if (names.empty()) return;
  model.reserved_names.insert(model.reserved_names.end(), names.begin(), names.end());
  Node reader{.op = kReader, .domain = kDomain, .name = kReader, .graph = model.graph};
  for (const auto& [name, value] : values_by_name(*model.graph)) {
    if (!names.contains(name)) continue;
    // An attribute for each input remembers its name.
    reader.inputs.push_back(value);
    reader.attributes.push_back(&model.attributes.emplace_back(Attribute{.name = value->name}));
  }
  if (reader.inputs.empty()) return;
  model.graph->nodes.push_back(&model.nodes.emplace_back(std::move(reader)));
}

bool drop_training(Model& model) {
  bool is_found = false;
  for (const std::string_view fields : std::exchange(model.opaque, {})) {
    for (FieldReader field(fields); field.next();) {
      if (field.number() == model_field::kTraining) {
        is_found = true;
      } else {
        field.keep_in(model.opaque);
      }
    }
  }
  model.training_tensors.clear();
  return is_found;
}

bool is_training_reader(const Node& node) {
  return node.op == kReader && node.domain == kDomain && node.outputs.empty() &&
         node.attributes.size() == node.inputs.size();
}

std::vector<LostName> lost_names(const Graph& graph, const Node& reader) {
  const std::map<std::string_view, Value*> present = values_by_name(graph);
  std::vector<LostName> lost;
  for (size_t i = 0; i < reader.inputs.size(); ++i) {
    const std::string_view name = reader.attributes[i]->name;
    if (reader.inputs[i] && !present.contains(name)) lost.push_back({name, reader.inputs[i]});
  }
  return lost;
}

}  // namespace cleave::onnx
