#include "verify/editor.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "onnx/schema.h"

namespace cleave::verification {

const Function* callee(const Model& model, const Node& node) {
  const auto found = std::ranges::find_if(model.functions, [&](const Function& function) {
    return function.body->name == node.op && function.domain == node.domain &&
           function.overload == node.overload;
  });
  return found == model.functions.end() ? nullptr : &*found;
}

Editor::Editor(std::string encoded)
    : encoded_(std::move(encoded)), document_(std::string_view(encoded_)) {
  const auto avoid = [&](const std::string& name) {
    if (name.starts_with(prefix_)) prefix_ = name + "_";
  };
  for (const Value& value : model().values) avoid(value.name);
  for (const Function& function : model().functions) avoid(function.body->name);
}

std::string Editor::finish() {
  document_.mark_changed();
  return document_.serialize();
}

std::string Editor::fresh_name() { return prefix_ + std::to_string(names_++); }

Value* Editor::add_node(Graph& graph, std::string op, std::vector<Value*> inputs,
                        std::vector<Attribute> attributes, Value* output) {
  Node& node = model().nodes.emplace_back();
  node.op = std::move(op);
  node.inputs = std::move(inputs);
  node.outputs = {output ? output : add_value(graph)};
  for (Attribute& attribute : attributes) node.attributes.push_back(keep(std::move(attribute)));
  graph.nodes.push_back(&node);
  return node.outputs[0];
}

Value* Editor::add_constant(Graph& graph, ElementType type, int64_t length,
                            std::string_view bytes) {
  protozero::pbf_writer fields(fields_.emplace_back());
  fields.add_int64(onnx::tensor_field::kDims, length);
  fields.add_int32(onnx::tensor_field::kType, static_cast<int32_t>(type));
  fields.add_bytes(onnx::tensor_field::kRaw, bytes.data(), bytes.size());
  const StoredTensor& tensor = model().tensors.emplace_back(
      StoredTensor{.type = type, .dims = {length}, .encoded = fields_.back()});
  return add_node(graph, "Constant", {},
                  {{.name = "value", .kind = Attribute::Kind::kTensor, .tensors = {&tensor}}});
}

const Attribute* Editor::keep(Attribute attribute) {
  return &model().attributes.emplace_back(std::move(attribute));
}

Port Editor::list_port(Value* value, size_t length) {
  const StoredType type{.content = StoredType::Content::kTensor,
                        .element = ElementType::kFloat32,
                        .shape = {{{.value = static_cast<int64_t>(length)}}}};
  return {value, &model().declarations.emplace_back(Declaration{type})};
}

void Editor::add_field(Graph& function_body, uint32_t number, const std::string& text) {
  protozero::pbf_writer(fields_.emplace_back()).add_string(number, text);
  function_body.opaque.emplace_back(fields_.back());
}

}  // namespace cleave::verification
