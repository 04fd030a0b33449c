#include "passes/sequences/kept.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace cleave::sequences {
namespace {

constexpr int64_t kSequencesSince = 11;

const Value* at(const std::vector<Value*>& values, size_t index) {
  return index < values.size() ? values[index] : nullptr;
}

const Value* at(const std::vector<Port>& ports, size_t index) {
  return index < ports.size() ? ports[index].value : nullptr;
}

Diagnostic opset_reason(int64_t opset) {
  return {"stays.opset", fmt::format("the model is at opset {}", opset),
          fmt::format("sequences appear in opset {}, as do the operators that replace them",
                      kSequencesSince),
          fmt::format("convert the model to opset {} or later", kSequencesSince)};
}

Diagnostic interface_reason(const Port& port, std::string_view side) {
  const StoredType& type = port.declaration->type;
  if (type.content != StoredType::Content::kOther && type.element == ElementType::kUndefined) {
    return untyped_reason(*port.value);
  }
  if (zip_map_behind(port.value)) {
    return {"stays.not-tensors", fmt::format("the output '{}' is a list of maps", port.value->name),
            "lowering it would change how the model is called",
            "pass --flatten-io to get the tensor under its ZipMap"};
  }
  if (type.content == StoredType::Content::kOther) {
    return {"stays.not-tensors",
            fmt::format("the {} '{}' is a list of something other than tensors", side,
                        port.value->name),
            "no set of tensors stands for such a list", "export the model without it"};
  }
  return {"stays.interface", fmt::format("the {} '{}' is a list", side, port.value->name),
          "lowering it would change how the model is called",
          "pass --flatten-io to replace list inputs and outputs with tensors"};
}

}  // namespace

bool makes_sequence(const Node& node) {
  if (node.is("Optional")) {
    const Attribute* type = node.find("type");
    return type && type->type && type->type->is_sequence && !node.input(0);
  }
  return node.is("SplitToSequence") || node.is("SequenceConstruct") || node.is("SequenceEmpty");
}

bool is_sequence_op(const Node& node) {
  constexpr std::string_view kReaders[] = {"ConcatFromSequence", "SequenceAt",     "SequenceErase",
                                           "SequenceInsert",     "SequenceLength", "SequenceMap"};
  return makes_sequence(node) ||
         (node.is_standard() && std::ranges::find(kReaders, node.op) != std::end(kReaders));
}

Diagnostic untyped_reason(const Value& sequence) {
  return {"stays.unknown-type", fmt::format("the element type of '{}' is unknown", sequence.name),
          "its tensors can only be made with a type, and the model stores none",
          "declare the types that custom operators give, as value_info"};
}

Diagnostic unknown_operator_reason(const Value& sequence, const Node& unknown) {
  const std::string op = unknown.domain.empty() ? unknown.op : unknown.domain + "." + unknown.op;
  return {"stays.unknown-operator",
          fmt::format("{} {} '{}'", op, sequence.producer == &unknown ? "makes" : "reads",
                      sequence.name),
          "Cleave does not know what that operator does with a sequence",
          "export it as standard operators, or as a local function"};
}

KeptSequences::KeptSequences(const Model& model, const rewrite::Catalog& catalog, int64_t opset,
                             bool flattens_interface)
    : parents_(model.values.size()), is_sequence_(model.values.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  for (const Node& node : model.nodes) link(node, catalog);
  for (const Value& value : model.values) {
    if (value.stored && value.stored->type.is_sequence) is_sequence_[root(&value)] = true;
  }
  for (const Node& node : model.nodes) {
    const Value* sequence = makes_sequence(node)   ? at(node.outputs, 0)
                            : is_sequence_op(node) ? node.input(0)
                                                   : nullptr;
    if (sequence) is_sequence_[root(sequence)] = true;
    if (node.is_standard() || catalog.callee(node)) continue;
    for (const Value* input : node.inputs) keep_for(input, node);
    for (const Value* output : node.outputs) keep_for(output, node);
    for (const Graph* graph : node.subgraphs()) {
      for (const Port& port : graph->inputs) keep_for(port.value, node);
      for (const Port& port : graph->outputs) keep_for(port.value, node);
    }
  }
  for (const Value& value : model.values) {
    if (opset < kSequencesSince && is_sequence(&value)) keep(&value, opset_reason(opset));
  }
  keep_ports(*model.graph, flattens_interface);
}

/// A reason that a port gives comes after any other, unless no operator could lift it.
void KeptSequences::keep_ports(const Graph& main, bool flattens_interface) {
  for (const bool is_input : {true, false}) {
    for (const Port& port : is_input ? main.inputs : main.outputs) {
      const StoredType& type = port.declaration->type;
      if (type.is_sequence) is_sequence_[root(port.value)] = true;
      if (flattens_interface && zip_map_behind(port.value)) {
        reasons_.erase(root(port.value));
        continue;
      }
      const bool can_flatten = type.element != ElementType::kUndefined && flattens_interface;
      if (!is_sequence(port.value) || type.is_tensor() || can_flatten) continue;
      if (type.content == StoredType::Content::kOther) reasons_.erase(root(port.value));
      keep(port.value, interface_reason(port, is_input ? "input" : "output"));
    }
  }
}

const Diagnostic* KeptSequences::reason(const Value* value) const {
  const auto found = value ? reasons_.find(root(value)) : reasons_.end();
  return found == reasons_.end() ? nullptr : &found->second;
}

bool KeptSequences::keep(const Value* value, const Diagnostic& reason) {
  return reasons_.try_emplace(root(value), reason).second;
}

void KeptSequences::keep_for(const Value* value, const Node& unknown) {
  if (value && !reason(value)) keep(value, unknown_operator_reason(*value, unknown));
}

size_t KeptSequences::root(const Value* value) const {
  size_t index = value->id;
  while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
  return index;
}

void KeptSequences::unite(const Value* a, const Value* b) {
  if (a && b) parents_[root(a)] = root(b);
}

void KeptSequences::link(const Node& node, const rewrite::Catalog& catalog) {
  if (const Function* function = catalog.callee(node)) {
    for (size_t i = 0; i < node.inputs.size(); ++i)
      unite(node.inputs[i], at(function->body->inputs, i));
    for (size_t i = 0; i < node.outputs.size(); ++i)
      unite(node.outputs[i], at(function->body->outputs, i));
  } else if (node.is("If")) {
    for (const Graph* branch : node.subgraphs()) {
      for (size_t i = 0; i < node.outputs.size(); ++i)
        unite(node.outputs[i], at(branch->outputs, i));
    }
  } else if (const Graph* body = node.is("Loop") ? node.subgraph("body") : nullptr) {
    for (size_t i = 2; i < node.inputs.size(); ++i) {
      unite(node.inputs[i], at(body->inputs, i));
      unite(node.inputs[i], at(body->outputs, i - 1));
      unite(node.inputs[i], at(node.outputs, i - 2));
    }
  } else if (node.is("SequenceMap") || node.is("SequenceInsert") || node.is("SequenceErase") ||
             node.is("Identity") || node.is("Optional") || node.is("OptionalGetElement")) {
    for (const Value* output : node.outputs) unite(output, node.input(0));
  }
}

}  // namespace cleave::sequences
