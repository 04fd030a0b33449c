#include "lower/shields.h"

#include <algorithm>

#include "lower/declarations.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

/// Expands the tensor by an empty shape that depends on its data, so that no inference sees
/// through.
Value* with_hidden_shape(Builder& b, Value* tensor) {
  Value* nothing =
      slice(b, b.op_with_outputs("Reshape", {tensor, list_constant(b, {-1})}, {}, 1)[0], 0, 0, 0);
  Value* flags = b.op_with_outputs("Cast", {nothing},
                                   {{"to", static_cast<int64_t>(ElementType::kInt64)}}, 1)[0];
  Value* no_extents = b.op_with_outputs(
      "Reshape", {b.op_with_outputs("NonZero", {flags}, {}, 1)[0], list_constant(b, {-1})}, {},
      1)[0];
  return b.op_with_outputs("Expand", {tensor, no_extents}, {}, 1)[0];
}

/// The target of a Reshape that states an output's shape: each extent is a constant, or 0 where the
/// node hands on that of its input.
std::optional<std::vector<int64_t>> stated_shape(Builder& b, const Node& node,
                                                 const Value* output) {
  const std::optional<Shape>& shape = b.facts(output).shape;
  if (!shape) return std::nullopt;
  const Shape input = b.facts(node.input(0)).shape.value_or(Shape{});
  std::vector<int64_t> target;
  for (const Dim dim : *shape) {
    const bool is_handed_on = target.size() < input.size() && input[target.size()] == dim;
    if (dim.constant() <= 0 && !is_handed_on) return std::nullopt;
    target.push_back(dim.constant().value_or(0));
  }
  return target;
}

class Shielder {
 public:
  Shielder(Workspace& workspace, const Reach& reach)
      : workspace_(workspace),
        reach_(reach),
        checks_(workspace.load_checks.begin(), workspace.load_checks.end()) {}

  void shield(Graph& graph) {
    for (const Node* node : graph.nodes) {
      for (Graph* subgraph : node->subgraphs()) shield(*subgraph);
    }
    const auto needs_shield = [&](const Node* node) { return misleads(*node) || trips(*node); };
    if (std::ranges::none_of(graph.nodes, needs_shield)) return;
    std::vector<Node*> nodes;
    Builder b(workspace_, graph, nodes);
    for (Node* node : nodes) {
      workspace_.source = node;
      if (trips(*node)) shield_inputs(b, *node);
      graph.nodes.push_back(node);
      if (misleads(*node)) shield_outputs(b, *node);
    }
  }

 private:
  LoadCheck check_of(const Node& node) const {
    const auto found = checks_.find(&node);
    const auto is_reached = [&](const Value* output) { return reach_.contains(output); };
    return found != checks_.end() && std::ranges::any_of(node.outputs, is_reached)
               ? found->second
               : LoadCheck::kAgrees;
  }

  /// Whether the shapes that are inferred for the outputs may be wrong. Those of a sequence that
  /// stays come from a declaration that nothing enforces.
  bool misleads(const Node& node) const {
    const LoadCheck check = check_of(node);
    return check == LoadCheck::kMisjudges ||
           (check == LoadCheck::kUnknown &&
            (node.is("SequenceAt") || node.is("ConcatFromSequence")));
  }

  /// Whether the inputs' shapes may stop the model from loading. onnxruntime checks its own
  /// operators also in a subgraph that never runs.
  bool trips(const Node& node) const {
    const LoadCheck check = check_of(node);
    return check == LoadCheck::kRejects ||
           (check == LoadCheck::kUnknown && node.domain == "com.microsoft" &&
            node.graph != workspace_.model.graph);
  }

  bool can_hide(const Value* value) const {
    return value && workspace_.opset >= since::kSliceBoundsAsInputs &&
           !workspace_.facts[value].constant;
  }

  void shield_inputs(Builder& b, Node& node) {
    for (Value*& input : node.inputs) {
      const bool is_news = input && (input->is_touched || workspace_.has_pinned_dims);
      if (is_news && can_hide(input)) input = with_hidden_shape(b, input);
    }
  }

  void shield_outputs(Builder& b, Node& node) {
    for (Value*& output : node.outputs) {
      const bool is_sequence = output && output->stored && !output->stored->type.is_tensor();
      if (!can_hide(output) || is_sequence) continue;
      Value* raw = b.new_value("unshielded");
      raw->producer = &node;
      const std::optional<std::vector<int64_t>> shape = stated_shape(b, node, output);
      Value* shielded =
          shape ? b.op_with_outputs("Reshape", {raw, list_constant(b, *shape)}, {}, 1)[0]
                : with_hidden_shape(b, raw);
      shielded->producer->outputs = {output};
      output->producer = shielded->producer;
      if (!shape) declare(b.graph(), output);
      output = raw;
    }
  }

  /// Gives back what is proved about a shape that was hidden.
  void declare(Graph& graph, Value* value) {
    if (value->is_output || !workspace_.facts[value].shape || value->stored) return;
    StoredType type = type_from_facts(workspace_.facts, value, false);
    graph.annotations.push_back(
        {value, add_declaration(workspace_.model, std::move(type), nullptr)});
  }

  Workspace& workspace_;
  const Reach& reach_;
  std::unordered_map<const Node*, LoadCheck> checks_;
};

}  // namespace

void add_shields(Workspace& workspace, const Reach& reach) {
  Shielder(workspace, reach).shield(*workspace.model.graph);
}

}  // namespace cleave::lower
