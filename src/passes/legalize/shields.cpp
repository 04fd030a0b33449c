// onnxruntime infers shapes as it loads a model, folds Shape nodes by them, and refuses what it
// finds ill-shaped. Where that inference and the kernels disagree, a shield keeps it from doing
// harm: nodes that hand a tensor on unchanged, but with a shape that is right or that does not
// show.
#include <algorithm>

#include "emit/ops.h"
#include "emit/types.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/reach.h"
#include "rewrite/edit.h"

namespace cleave::legalize {
namespace {

/// Expands the tensor by an empty shape that is computed from its data, so no inference sees
/// through.
Value* with_hidden_shape(Builder& b, Value* tensor) {
  Value* any_length = list_constant(b, {-1});
  Value* zero = list_constant(b, {0});
  Value* none =
      b.unshared_op("Slice", {b.unshared_op("Reshape", {tensor, any_length}), zero, zero});
  none = b.unshared_op("Cast", {none}, {{"to", static_cast<int64_t>(ElementType::kInt64)}});
  none = b.unshared_op("Reshape", {b.unshared_op("NonZero", {none}), any_length});
  return b.unshared_op("Expand", {tensor, none});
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
  explicit Shielder(Workspace& workspace)
      : workspace_(workspace), reach_(workspace.model, workspace.is_pinned) {}

  bool needs_shield(const Node& node) const {
    for (size_t i = 0; i < std::max(node.inputs.size(), node.outputs.size()); ++i) {
      if (may_stop_loading(node, i) || is_misjudged(node, i)) return true;
    }
    return false;
  }

  Edited shield(Builder& b, Node& node) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (may_stop_loading(node, i)) node.inputs[i] = with_hidden_shape(b, node.inputs[i]);
    }
    b.put_back(node);
    std::vector<Value*> results = node.outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!is_misjudged(node, i)) continue;
      Value* output = results[i];
      Value* raw = renew_output(b, node, i);
      const std::optional<std::vector<int64_t>> shape = stated_shape(b, node, raw);
      results[i] = shape ? b.unshared_op("Reshape", {raw, list_constant(b, *shape)})
                         : with_hidden_shape(b, raw);
      if (!shape && !output->is_output && !output->stored && b.facts(raw).shape) {
        // What is proved about the shape need not be lost.
        const StoredType type = type_from_facts(b.facts(), raw, false);
        b.graph().annotations.push_back({output, add_declaration(workspace_.model, type, nullptr)});
      }
    }
    return results;
  }

 private:
  LoadCheck check_of(const Node& node) const {
    const auto found = workspace_.load_checks.find(&node);
    return found == workspace_.load_checks.end() ? LoadCheck::kAgrees : found->second;
  }

  bool can_hide(const Value* value) const {
    return reach_.contains(value) && workspace_.opset >= since::kSliceBoundsAsInputs &&
           !workspace_.facts[value].constant;
  }

  bool is_misjudged(const Node& node, size_t output) const {
    if (output >= node.outputs.size() || !can_hide(node.outputs[output])) return false;
    if (const Graph* body = node.subgraph("body");
        body && output + 1 < body->outputs.size() &&
        may_be_empty_scan(workspace_.facts, node, output)) {
      return !is_proved(workspace_.facts, body->outputs[output + 1]);
    }
    // The shapes in a sequence that stays come from a declaration that nothing enforces.
    if (node.is("SequenceAt") || node.is("ConcatFromSequence")) return true;
    return check_of(node) == LoadCheck::kMisjudges;
  }

  /// onnxruntime checks its own operators also in a subgraph that never runs.
  bool may_stop_loading(const Node& node, size_t input) const {
    const Value* value = node.input(input);
    if (!can_hide(value) || !(node.is_made || value->follows_rewrite || workspace_.is_pinned))
      return false;
    return check_of(node) == LoadCheck::kRejects ||
           (node.domain == "com.microsoft" && node.graph != workspace_.model.graph &&
            check_of(node) == LoadCheck::kUnknown);
  }

  Workspace& workspace_;
  Reach reach_;
};

}  // namespace

bool add_shields(Workspace& workspace) {
  const Shielder shielder(workspace);
  return edit_nodes(
      workspace, [&](const Node& node) { return shielder.needs_shield(node); },
      [&](Builder& b, Node& node) { return shielder.shield(b, node); });
}

}  // namespace cleave::legalize
