#include "onnx/writer.h"

#include <unordered_map>

#include "onnx/outline.h"
#include "onnx/schema.h"
#include "onnx/training.h"
#include "onnx/types.h"

namespace cleave::onnx {
namespace {

using Kind = Attribute::Kind;

void add_unless_empty(Message& message, uint32_t field, const std::string& text) {
  if (!text.empty()) message.add_text(field, text);
}

uint32_t field_for(const StoredTensor& tensor, Kind kind) {
  if (tensor.sparse_parts.empty()) {
    return kind == Kind::kTensors ? attribute_field::kTensors : attribute_field::kTensor;
  }
  return kind == Kind::kSparseTensors ? attribute_field::kSparseTensors
                                      : attribute_field::kSparseTensor;
}

void add_ports(Message& graph, uint32_t field, const std::vector<Port>& ports) {
  for (const auto& [value, declaration] : ports) {
    Message message(declaration->opaque);
    message.add_text(value_info_field::kName, value->name);
    if (!declaration->encoded_type.empty()) {
      message.add_text(value_info_field::kType, declaration->encoded_type);
    } else if (declaration->type.is_tensor()) {
      message.add_message(value_info_field::kType, write_tensor_type(declaration->type));
    }
    graph.add_message(field, message);
  }
}

void restore_names(Message& message, const Graph& graph, const Node& training_reader) {
  for (const auto& [name, value] : lost_names(graph, training_reader)) {
    Message identity;
    identity.add_text(node_field::kInput, value->name);
    identity.add_text(node_field::kOutput, name);
    identity.add_text(node_field::kOp, "Identity");
    message.add_message(graph_field::kNode, identity);
  }
}

std::string domain_of(std::string_view opset) {
  std::string_view domain;
  for (FieldReader field(opset); field.next();) {
    if (field.number() == opset_field::kDomain) domain = field.bytes();
  }
  return std::string(domain == "ai.onnx" ? "" : domain);
}

class Writer {
 public:
  explicit Writer(const Relocations& relocations) : relocations_(relocations) {}

  Message write(const Graph& graph) const {
    Message message(graph.opaque);
    for (const Node* node : graph.nodes) {
      if (is_training_reader(*node)) {
        restore_names(message, graph, *node);
      } else {
        message.add_message(graph_field::kNode, write(*node));
      }
    }
    add_unless_empty(message, graph_field::kName, graph.name);
    add_initializers(message, graph_field::kInitializer, graph);
    add_ports(message, graph_field::kInput, graph.inputs);
    add_ports(message, graph_field::kOutput, graph.outputs);
    add_ports(message, graph_field::kValueInfo, graph.annotations);
    add_initializers(message, graph_field::kSparseInitializer, graph);
    return message;
  }

  /// A function's name, inputs and outputs never change, so they are among its opaque fields.
  Message write(const Function& function) const {
    Message message(function.body->opaque);
    for (const Node* node : function.body->nodes) {
      message.add_message(function_field::kNode, write(*node));
    }
    for (const Attribute* attribute : function.defaults) {
      message.add_message(function_field::kDefault, write(*attribute));
    }
    add_ports(message, function_field::kValueInfo, function.body->annotations);
    return message;
  }

 private:
  void add_initializers(Message& message, uint32_t field, const Graph& graph) const {
    for (const Initializer& initializer : graph.initializers) {
      const StoredTensor& tensor = *initializer.value->initializer;
      if (tensor.sparse_parts.empty() != (field == graph_field::kInitializer)) continue;
      message.add_message(field, write_tensor(tensor, initializer.value->name, relocations_));
    }
  }

  Message write(const Node& node) const {
    Message message(node.opaque);
    const auto add_names = [&](uint32_t field, const std::vector<Value*>& values) {
      for (const Value* value : values) {
        message.add_text(field, value ? std::string_view(value->name) : "");
      }
    };
    add_names(node_field::kInput, node.inputs);
    add_names(node_field::kOutput, node.outputs);
    add_unless_empty(message, node_field::kName, node.name);
    add_unless_empty(message, node_field::kOp, node.op);
    for (const Attribute* attribute : node.attributes) {
      message.add_message(node_field::kAttribute, write(*attribute));
    }
    add_unless_empty(message, node_field::kDomain, node.domain);
    add_unless_empty(message, node_field::kOverload, node.overload);
    return message;
  }

  Message write(const Attribute& attribute) const {
    Message message(attribute.opaque);
    message.add_text(attribute_field::kName, attribute.name);
    for (const StoredTensor* tensor : attribute.tensors) {
      message.add_message(field_for(*tensor, attribute.kind),
                          write_tensor(*tensor, tensor->name, relocations_));
    }
    for (const Graph* graph : attribute.graphs) {
      message.add_message(
          attribute.kind == Kind::kGraphs ? attribute_field::kGraphs : attribute_field::kGraph,
          write(*graph));
    }
    if (!attribute.opaque.empty()) return message;
    if (attribute.kind == Kind::kInt) message.add_integer(attribute_field::kInt, attribute.integer);
    if (attribute.kind == Kind::kFloat)
      message.add_real(attribute_field::kFloat, attribute.reals[0]);
    for (const int64_t integer : attribute.integers) {
      message.add_integer(attribute_field::kInts, integer);
    }
    message.add_integer(attribute_field::kKind, static_cast<int64_t>(attribute.kind));
    return message;
  }

  const Relocations& relocations_;
};

/// Copies messages that are not modelled, and points their external tensors at the new places.
class Relocator {
 public:
  Relocator(const std::vector<const StoredTensor*>& tensors, const Relocations& relocations)
      : relocations_(relocations) {
    for (const StoredTensor* tensor : tensors) tensors_[tensor->encoded.data()] = tensor;
  }

  Message copy(std::string_view encoded, Part part) const {
    if (part == Part::kTensor) {
      const auto found = tensors_.find(encoded.data());
      if (found == tensors_.end()) return Message(OpaqueFields{encoded});
      return write_tensor(*found->second, found->second->name, relocations_);
    }
    OpaqueFields kept;
    std::multimap<uint32_t, Message> parts;
    for (FieldReader field(encoded); field.next();) {
      if (const std::optional<Part> inner = part_in(part, field.number())) {
        parts.emplace(field.number(), copy(field.bytes(), *inner));
      } else {
        field.keep_in(kept);
      }
    }
    Message message(kept);
    for (const auto& [field, inner] : parts) message.add_message(field, inner);
    return message;
  }

 private:
  const Relocations& relocations_;
  std::unordered_map<const char*, const StoredTensor*> tensors_;  // By where they are encoded.
};

/// One that changes keeps its place, since some tools take the first to be the standard one.
void add_imports(Message& model, const std::vector<std::string_view>& stored, const Opsets& added) {
  const auto add = [&](const std::string& domain) {
    Message opset;
    opset.add_text(opset_field::kDomain, domain);
    opset.add_integer(opset_field::kVersion, added.at(domain));
    model.add_message(model_field::kOpset, opset);
  };
  Opsets left = added;
  for (const std::string_view bytes : stored) {
    const std::string domain = domain_of(bytes);
    if (left.erase(domain) > 0) add(domain);
    if (!added.contains(domain)) model.add_message(model_field::kOpset, Message::verbatim(bytes));
  }
  for (const auto& entry : left) add(entry.first);
}

}  // namespace

Message write_model(const Model& model, const Relocations& relocations) {
  const Writer writer(relocations);
  OpaqueFields kept;
  std::vector<std::string_view> training;
  std::vector<std::string_view> imports;
  for (const std::string_view fields : model.opaque) {
    for (FieldReader field(fields); field.next();) {
      if (field.number() == model_field::kOpset) {
        imports.push_back(field.bytes());
        continue;
      }
      field.number() == model_field::kTraining ? training.push_back(field.bytes())
                                               : field.keep_in(kept);
    }
  }
  Message message(kept);
  message.add_message(model_field::kGraph, writer.write(*model.graph));
  add_imports(message, imports, model.added_opsets);
  const Relocator relocator(model.training_tensors, relocations);
  for (const std::string_view info : training) {
    message.add_message(model_field::kTraining, relocator.copy(info, Part::kTraining));
  }
  for (const Function& function : model.functions) {
    message.add_message(model_field::kFunction, writer.write(function));
  }
  return message;
}

}  // namespace cleave::onnx
