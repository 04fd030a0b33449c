#include "onnx/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/refusal.h"
#include "graph/order.h"
#include "onnx/outline.h"
#include "onnx/schema.h"
#include "onnx/sniff.h"
#include "onnx/tensors.h"
#include "onnx/training.h"
#include "onnx/types.h"
#include "onnx/wire.h"

namespace cleave::onnx {
namespace {

using Kind = Attribute::Kind;

/// The fields of a graph or function, gathered first because they may come in any order.
struct GraphFields {
  using Declared = std::pair<std::string_view, const Declaration*>;

  std::vector<Declared> inputs;
  std::vector<Declared> outputs;
  std::vector<const StoredTensor*> initializers;
  std::vector<std::string_view> nodes;
  std::vector<FieldReader> annotations;
};

struct Names {
  const Names* outer = nullptr;
  int depth = 0;
  std::unordered_map<std::string_view, Value*> values{};

  Value* find(std::string_view name) const {
    const auto found = values.find(name);
    if (found != values.end()) return found->second;
    return outer ? outer->find(name) : nullptr;
  }
};

void read_opset(Opsets& opsets, std::string_view encoded) {
  std::string_view domain;
  int64_t version = 0;
  for (FieldReader field(encoded); field.next();) {
    if (field.number() == opset_field::kDomain) domain = field.bytes();
    if (field.number() == opset_field::kVersion) version = field.integer();
  }
  opsets[std::string(domain == "ai.onnx" ? "" : domain)] = version;
}

/// An empty string is kept as it came, since protobuf tells it from an absent one.
void read_text(const FieldReader& field, std::string& text, OpaqueFields& opaque) {
  text = field.bytes();
  if (text.empty()) field.keep_in(opaque);
}

void append_reals(Attribute& attribute, std::string_view bytes) {
  constexpr int64_t kLongestDecoded = 64;
  attribute.list_size += static_cast<int64_t>(bytes.size() / sizeof(float));
  if (attribute.list_size > kLongestDecoded) return attribute.reals.clear();
  for (size_t at = 0; at + sizeof(float) <= bytes.size(); at += sizeof(float)) {
    std::memcpy(&attribute.reals.emplace_back(), bytes.data() + at, sizeof(float));
  }
}

void read_plain_field(const FieldReader& field, Attribute& attribute) {
  switch (field.number()) {
    case attribute_field::kKind:
      attribute.kind = static_cast<Kind>(field.integer());
      break;
    case attribute_field::kInt:
      attribute.integer = field.integer();
      break;
    case attribute_field::kInts:
      field.append_integers(attribute.integers);
      break;
    case attribute_field::kFloat:
    case attribute_field::kFloats:
      append_reals(attribute, field.fixed_width_bytes());
      break;
    case attribute_field::kString:
      attribute.text = field.bytes();
      break;
    case attribute_field::kStrings:
      attribute.texts.push_back(field.bytes());
      ++attribute.list_size;
      break;
    case attribute_field::kType:
      attribute.type = read_type(field.bytes());
      break;
    case attribute_field::kReference:
      attribute.reference = field.bytes();
      break;
    default:
      break;
  }
  field.keep_in(attribute.opaque);
}

class Reader {
 public:
  Model read(std::string_view bytes) && {
    for (FieldReader field(bytes); field.next();) {
      if (field.number() == model_field::kGraph) {
        if (model_.graph) throw protozero::exception();
        model_.graph = read_graph(field.bytes(), Names{}, nullptr, "");
      } else if (field.number() == model_field::kFunction) {
        read_function(field.bytes());
      } else {
        if (field.number() == model_field::kIrVersion) model_.ir_version = field.integer();
        if (field.number() == model_field::kProducer) model_.producer = field.bytes();
        if (field.number() == model_field::kOpset) read_opset(model_.opsets, field.bytes());
        if (field.number() == model_field::kTraining) read_training(field.bytes());
        field.keep_in(model_.opaque);
      }
    }
    if (model_.graph) add_training_reader(model_, training_);
    return std::move(model_);
  }

 private:
  /// Its graphs stay opaque, but their weights have to move with the model.
  void read_training(std::string_view encoded) {
    const bool is_whole = for_each_tensor(encoded, Part::kTraining, [&](std::string_view bytes) {
      const StoredTensor* tensor = read_tensor(model_, bytes);
      if (tensor->external) model_.training_tensors.push_back(tensor);
    });
    if (!is_whole) throw protozero::exception();
    training_.push_back(encoded);
  }

  GraphFields::Declared read_declaration(std::string_view encoded) {
    std::string_view name;
    Declaration& declaration = model_.declarations.emplace_back();
    for (FieldReader field(encoded); field.next();) {
      if (field.number() == value_info_field::kName) {
        name = field.bytes();
      } else if (field.number() == value_info_field::kType && !field.bytes().empty()) {
        declaration.encoded_type = field.bytes();
        declaration.type = read_type(field.bytes());
      } else {
        field.keep_in(declaration.opaque);
      }
    }
    return {name, &declaration};
  }

  Graph* read_graph(std::string_view encoded, const Names& outer, const Node* owner,
                    const std::string& role) {
    if (outer.depth > kMaxNesting) {
      throw Refusal({"limit.nesting", fmt::format("subgraphs nest more than {} deep", kMaxNesting),
                     "no runtime loads such a model", "flatten the control flow"});
    }
    Graph& graph = model_.graphs.emplace_back();
    graph.owner = owner;
    graph.role = role;
    GraphFields fields;
    for (FieldReader field(encoded); field.next();) {
      switch (field.number()) {
        case graph_field::kNode:
          fields.nodes.push_back(field.bytes());
          break;
        case graph_field::kName:
          read_text(field, graph.name, graph.opaque);
          break;
        case graph_field::kInput:
          fields.inputs.push_back(read_declaration(field.bytes()));
          break;
        case graph_field::kOutput:
          fields.outputs.push_back(read_declaration(field.bytes()));
          break;
        case graph_field::kValueInfo:
          fields.annotations.push_back(field);
          break;
        case graph_field::kInitializer:
          fields.initializers.push_back(read_tensor(model_, field.bytes()));
          break;
        case graph_field::kSparseInitializer:
          fields.initializers.push_back(read_sparse_tensor(model_, field.bytes()));
          break;
        default:
          field.keep_in(graph.opaque);
      }
    }
    link(graph, fields, outer);
    return &graph;
  }

  void read_function(std::string_view encoded) {
    Function function;
    Graph& body = *(function.body = &model_.graphs.emplace_back());
    GraphFields fields;
    for (FieldReader field(encoded); field.next();) {
      switch (field.number()) {
        case function_field::kNode:
          fields.nodes.push_back(field.bytes());
          continue;
        case function_field::kValueInfo:
          fields.annotations.push_back(field);
          continue;
        case function_field::kName:
          body.role = body.name = field.bytes();
          break;
        case function_field::kDomain:
          function.domain = field.bytes();
          break;
        case function_field::kOverload:
          function.overload = field.bytes();
          break;
        case function_field::kOpset:
          read_opset(function.opsets, field.bytes());
          break;
        case function_field::kInput:
          fields.inputs.emplace_back(field.bytes(), nullptr);
          break;
        case function_field::kOutput:
          fields.outputs.emplace_back(field.bytes(), nullptr);
          break;
        case function_field::kDefault:
          function.defaults.push_back(read_attribute(field.bytes(), Names{}, nullptr));
          continue;
        default:
          break;
      }
      field.keep_in(body.opaque);
    }
    link(body, fields, Names{});
    model_.functions.push_back(std::move(function));
  }

  Value* define(Graph& graph, Names& names, std::string_view name) {
    if (name.empty()) {
      throw Refusal(
          {"model.undefined-name",
           fmt::format("an input or initializer of the graph '{}' has no name", graph.name),
           "nothing could read it", "export the model again"});
    }
    Value* value = model_.add_value(graph, std::string(name));
    if (!names.values.try_emplace(value->name, value).second) {
      throw Refusal({"model.duplicate-name",
                     fmt::format("'{}' is defined twice in the graph '{}'", name, graph.name),
                     "its readers could mean either", "give each value a name of its own"});
    }
    return value;
  }

  static Value* resolve(const Names& names, std::string_view name, const Node* reader) {
    if (Value* value = names.find(name)) return value;
    throw Refusal({"model.undefined-name", fmt::format("'{}' is read but never defined", name),
                   "a value must be an input, an initializer or a node's output",
                   "export the model again, or undo the edit that removed its source", "",
                   reader ? path_of(*reader) : ""});
  }

  void link(Graph& graph, const GraphFields& fields, const Names& outer) {
    Names names{&outer, outer.depth + 1};
    names.values.reserve(fields.nodes.size() + fields.initializers.size());
    for (const auto& [name, declaration] : fields.inputs) {
      graph.inputs.push_back({define(graph, names, name), declaration});
    }
    for (const StoredTensor* tensor : fields.initializers) {
      const auto input = names.values.find(tensor->name);
      const bool is_default = input != names.values.end() && !input->second->initializer;
      Value* value = is_default ? input->second : define(graph, names, tensor->name);
      value->initializer = tensor;
      graph.initializers.push_back({value});
    }
    // Every output is defined before any input is resolved, since nodes may be out of order.
    for (const std::string_view encoded : fields.nodes) {
      graph.nodes.push_back(read_node_head(encoded, graph, names));
    }
    for (size_t i = 0; i < fields.nodes.size(); ++i) {
      read_node_operands(fields.nodes[i], *graph.nodes[i], names);
    }
    for (const FieldReader& field : fields.annotations) {
      const auto [name, declaration] = read_declaration(field.bytes());
      Value* value = names.find(name);
      if (!value) {
        field.keep_in(graph.opaque);
        model_.reserved_names.emplace_back(name);
        continue;
      }
      graph.annotations.push_back({value, declaration});
      if (value->graph == &graph) value->stored = declaration;
    }
    for (const auto& [name, declaration] : fields.outputs) {
      Value* value = resolve(names, name, nullptr);
      graph.outputs.push_back({value, declaration});
      if (!value->stored && value->graph == &graph) value->stored = declaration;
    }
  }

  Node* read_node_head(std::string_view encoded, Graph& graph, Names& names) {
    Node& node = model_.nodes.emplace_back();
    node.graph = &graph;
    for (FieldReader field(encoded); field.next();) {
      switch (field.number()) {
        case node_field::kInput:
        case node_field::kAttribute:
          break;
        case node_field::kName:
          read_text(field, node.name, node.opaque);
          break;
        case node_field::kOp:
          read_text(field, node.op, node.opaque);
          break;
        case node_field::kDomain:
          read_text(field, node.domain, node.opaque);
          break;
        case node_field::kOverload:
          read_text(field, node.overload, node.opaque);
          break;
        case node_field::kOutput:
          node.outputs.push_back(field.bytes().empty() ? nullptr
                                                       : define(graph, names, field.bytes()));
          if (node.outputs.back()) node.outputs.back()->producer = &node;
          break;
        default:
          field.keep_in(node.opaque);
      }
    }
    return &node;
  }

  void read_node_operands(std::string_view encoded, Node& node, const Names& names) {
    for (FieldReader field(encoded); field.next();) {
      if (field.number() == node_field::kInput) {
        const std::string_view name = field.bytes();
        node.inputs.push_back(name.empty() ? nullptr : resolve(names, name, &node));
      } else if (field.number() == node_field::kAttribute) {
        node.attributes.push_back(read_attribute(field.bytes(), names, &node));
      }
    }
  }

  const Attribute* read_attribute(std::string_view encoded, const Names& names, const Node* node) {
    Attribute& attribute = model_.attributes.emplace_back();
    for (FieldReader field(encoded); field.next();) {
      switch (field.number()) {
        case attribute_field::kName:
          attribute.name = field.bytes();
          break;
        case attribute_field::kTensor:
        case attribute_field::kTensors:
          attribute.tensors.push_back(read_tensor(model_, field.bytes()));
          break;
        case attribute_field::kSparseTensor:
        case attribute_field::kSparseTensors:
          attribute.tensors.push_back(read_sparse_tensor(model_, field.bytes()));
          break;
        case attribute_field::kGraph:
        case attribute_field::kGraphs:
          attribute.graphs.push_back(read_graph(field.bytes(), names, node, attribute.name));
          break;
        default:
          read_plain_field(field, attribute);
      }
    }
    return &attribute;
  }

  Model model_;
  std::vector<std::string_view> training_;
};

}  // namespace

Model read_model(std::string_view bytes) {
  Model model;
  try {
    model = Reader().read(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    throw Refusal(explain_unreadable(bytes, Damage::kTruncated));
  } catch (const protozero::exception&) {
    throw Refusal(explain_unreadable(bytes, Damage::kGarbled));
  }
  // A file that is cut between two fields still parses.
  if (!model.graph || (model.opsets.empty() && model.ir_version >= 3)) {
    throw Refusal(explain_unreadable(bytes, Damage::kTruncated));
  }
  link_and_order(*model.graph);
  for (const Function& function : model.functions) link_and_order(*function.body);
  return model;
}

}  // namespace cleave::onnx
