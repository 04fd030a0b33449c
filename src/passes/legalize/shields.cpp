// onnxruntime infers shapes as it loads a model, folds Shape nodes by them, and refuses what it
// finds ill-shaped. Where that inference and the kernels disagree, a shield keeps it from doing
// harm: nodes that hand a tensor on unchanged, but with a shape that is right or that does not
// show.
#include <algorithm>
#include <unordered_set>

#include "cleave/rules.h"
#include "emit/ops.h"
#include "emit/types.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/reach.h"
#include "rewrite/edit.h"

namespace cleave::legalize {
namespace {

Value* cast(Builder& b, Value* tensor, ElementType type) {
  return b.unshared_op("Cast", {tensor}, {{"to", static_cast<int64_t>(type)}});
}

/// An empty column that no runtime can fold, since it is cut from the data of `source`. An empty
/// list would become a constant if the model were lowered again.
Value* nothing_from(Builder& b, Value* source) {
  Value* column = b.unshared_op("Reshape", {source, list_constant(b, {-1, 1})});
  if (b.opset() >= since::kSliceBoundsAsInputs) {
    return b.unshared_op("Slice", {column, list_constant(b, {0}), list_constant(b, {0})});
  }
  const std::vector<int64_t> zero{0};
  return b.unshared_op("Slice", {column}, {{"ends", zero}, {"starts", zero}});
}

/// The same tensor, with a shape that is computed from the data of `source`, so no inference sees
/// through.
Value* hiding_nodes(Builder& b, Value* tensor, Value* source) {
  Value* none = nothing_from(b, source);
  if (b.opset() >= since::kNonZero) {
    none = b.unshared_op("NonZero", {cast(b, none, ElementType::kInt64)});
    return b.unshared_op("Expand",
                         {tensor, b.unshared_op("Reshape", {none, list_constant(b, {-1})})});
  }
  // Tile hides the extents, even from its own Shape node, and Reshape the rank.
  Value* zero = b.unshared_op("ReduceSum", {cast(b, none, ElementType::kFloat32)},
                              {{"axes", std::vector<int64_t>{0}}, {"keepdims", 0}});
  zero = cast(b, zero, ElementType::kInt64);
  Value* zeros = b.unshared_op("Mul", {b.unshared_op("Shape", {tensor}), zero});
  Value* copy =
      b.unshared_op("Tile", {tensor, b.unshared_op("Add", {zeros, list_constant(b, {1})})});
  return b.unshared_op("Reshape",
                       {copy, b.unshared_op("Add", {b.unshared_op("Shape", {copy}), zero})});
}

/// The same. Their shapes must not be declared later, even if the target needs that.
Value* with_hidden_shape(Builder& b, Value* tensor, Value* source) {
  const size_t first = b.graph().nodes.size();
  Value* hidden = hiding_nodes(b, tensor, source);
  for (const Node* node : std::span(b.graph().nodes).subspan(first)) {
    b.workspace().load_checks[node] = LoadCheck::kMisjudges;
  }
  // A shape that is not static is reported where it starts.
  if (b.target().dynamic_shapes || !is_static(b.facts(tensor).shape)) return hidden;
  b.workspace().obstacles[hidden->producer] = {
      "target.dynamic-shape", "a shape at this node is not in the file",
      "onnxruntime would infer another than its kernel takes or gives, so it is hidden",
      "check the pinned sizes, and the node's inputs and attributes"};
  return hidden;
}

/// Whether merging two shapes, as if both held, could fail or give a wrong number.
bool are_at_odds(const std::optional<Shape>& a, const std::optional<Shape>& b) {
  if (!a || !b) return a || b;
  return !std::ranges::equal(
      *a, *b, [](Dim left, Dim right) { return left.constant() == right.constant(); });
}

/// The node that makes a value, if it only changes a shape. Identity nodes are passed over.
const Node* reshaper_of(const Value* value) {
  while (value && value->producer && value->producer->is("Identity")) {
    value = value->producer->input(0);
  }
  const Node* node = value ? value->producer : nullptr;
  return node && (node->is("Reshape") || node->is("Squeeze") || node->is("Unsqueeze")) ? node
                                                                                       : nullptr;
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
      : workspace_(workspace),
        measured_(Reach::of_shape_readers(workspace.model, workspace.facts)) {
    note_fused_outputs(*workspace.model.graph);
    for_each_node(*workspace.model.graph, [&](const Node& node) {
      for (const Graph* graph : node.subgraphs()) note_fused_outputs(*graph);
    });
  }

  bool needs_shield(const Node& node) const {
    if (!empty_parts(node).empty() || condition_rank(node)) return true;
    for (size_t i = 0; i < std::max(node.inputs.size(), node.outputs.size()); ++i) {
      if (may_stop_loading(node, i) || merges_wrongly(node, i) || is_misjudged(node, i))
        return true;
    }
    return false;
  }

  Edited shield(Builder& b, Node& node) const {
    if (const std::unordered_set<const Value*> empty = empty_parts(node); !empty.empty()) {
      std::erase_if(node.inputs, [&](const Value* part) { return empty.contains(part); });
      workspace_.load_checks.erase(&node);
      b.infer(node);
    }
    if (const std::optional<size_t> rank = condition_rank(node)) {
      const std::vector<int64_t> ones(*rank, 1);
      node.inputs[1] = b.op("Reshape", {node.inputs[1], list_constant(b, ones)});
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Value*& input = node.inputs[i];
      if (may_stop_loading(node, i) || (i == 0 && misleads_planner(b, node)))
        input = with_hidden_shape(b, input, input);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (merges_wrongly(node, i)) hide_in_branches(b, node, i);
    }
    b.put_back(node);
    std::vector<Value*> results = node.outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!is_misjudged(node, i)) continue;
      Value* output = results[i];
      Value* raw = renew_output(b, node, i);
      const std::optional<std::vector<int64_t>> shape =
          fused_.contains(&node) ? std::nullopt : stated_shape(b, node, raw);
      results[i] = shape ? b.unshared_op("Reshape", {raw, list_constant(b, *shape)})
                         : with_hidden_shape(b, raw, raw);
      if (!shape && !output->is_output && !output->stored && b.facts(raw).shape) {
        // What is proved about the shape need not be lost.
        const StoredType type = type_from_facts(b.facts(), raw, false);
        b.graph().annotations.push_back({output, add_declaration(workspace_.model, type, nullptr)});
      }
    }
    return results;
  }

 private:
  /// onnxruntime turns a chain of reshapes into one, to the shape that is declared at its end if
  /// that is all numbers. The outputs of a graph can keep such a shape unproved.
  void note_fused_outputs(const Graph& graph) {
    for (const Port& port : graph.outputs) {
      const Node* last = reshaper_of(port.value);
      if (!last || !reshaper_of(last->input(0))) continue;
      if (!port.declaration || is_proved(workspace_.facts, port)) continue;
      const auto is_number = [](const StoredDim& dim) { return dim.value.has_value(); };
      if (std::ranges::all_of(*port.declaration->type.shape, is_number)) fused_.insert(last);
    }
  }

  /// The inference of an old If takes the shapes of both branches to hold.
  bool merges_wrongly(const Node& node, size_t output) const {
    if (!node.is("If") || workspace_.opset >= since::kIfShapesMayDiffer) return false;
    std::vector<const Value*> results;
    for (const Graph* branch : node.subgraphs()) {
      if (output < branch->outputs.size()) results.push_back(branch->outputs[output].value);
    }
    return results.size() == 2 && node.input(0) &&
           are_at_odds(workspace_.facts[results[0]].shape, workspace_.facts[results[1]].shape);
  }

  void hide_in_branches(Builder& b, const Node& node, size_t output) const {
    for (Graph* branch : node.subgraphs()) {
      Builder inside(b, Builder::Nesting::kBranch, branch);
      Port& port = branch->outputs[output];
      Value* source = b.facts(port.value).constant ? node.input(0) : port.value;
      const StoredType type{.element = b.facts(port.value).type};
      port = {with_hidden_shape(inside, port.value, source),
              add_declaration(workspace_.model, type, port.declaration)};
    }
  }

  LoadCheck check_of(const Node& node) const {
    const auto found = workspace_.load_checks.find(&node);
    return found == workspace_.load_checks.end() ? LoadCheck::kAgrees : found->second;
  }

  bool can_hide(const Value* value) const { return value && !workspace_.facts[value].constant; }

  /// The rank that a Loop's body declares for its condition, if the Loop is given another.
  /// The kernel takes any, but inference wants the two to agree.
  std::optional<size_t> condition_rank(const Node& node) const {
    const Graph* body = node.is("Loop") ? node.subgraph("body") : nullptr;
    if (!body || body->inputs.size() < 2) return std::nullopt;
    const std::optional<size_t> given = workspace_.facts[node.input(1)].rank();
    const std::optional<size_t> declared = workspace_.facts[body->inputs[1].value].rank();
    return given && given != declared ? declared : std::nullopt;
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
    if (is_unchecked(node)) return node.op != "Optional" && !node.outputs[output]->readers.empty();
    return (check_of(node) == LoadCheck::kMisjudges && !is_harmless_concat(node)) ||
           fused_.contains(&node);
  }

  /// Inference takes a Concat's extents from any part, which is wrong only where that part is
  /// empty. That needs no shield if the original had those numbers too, and no node reads them.
  bool is_harmless_concat(const Node& node) const {
    if (!node.is("Concat") || node.is_made || measured_.contains(node.outputs[0])) return false;
    const Shape joined = workspace_.facts[node.outputs[0]].shape.value_or(Shape{});
    const Result<size_t> axis = resolve_axis(node.integer("axis").value_or(0), joined.size());
    if (!axis) return false;
    for (const Value* part : node.inputs) {
      const Shape shape = workspace_.facts[part].shape.value_or(Shape{});
      for (size_t i = 0; i < shape.size(); ++i) {
        const bool is_new_number = part->follows_rewrite && shape[i].constant() && i != *axis;
        if (shape[i] == 0 || (is_new_number && shape[i] != joined[i])) return false;
      }
    }
    return true;
  }

  /// The parts that add nothing to a Concat whose inference they upset. Leaving them out also works
  /// for constants, which cannot be hidden, and keeps the result's shape in the file.
  std::unordered_set<const Value*> empty_parts(const Node& node) const {
    if (!node.is("Concat") || check_of(node) != LoadCheck::kRejects) return {};
    Inference& facts = workspace_.facts;
    const auto is_positive = [&](Dim dim) { return facts.dims().is_positive(dim); };
    const auto is_filled = [&](const Value* part) {
      return facts[part].shape && std::ranges::all_of(*facts[part].shape, is_positive);
    };
    const auto filled = std::ranges::find_if(node.inputs, is_filled);
    if (filled == node.inputs.end()) return {};
    const Result<size_t> axis =
        resolve_axis(node.integer("axis").value_or(0), *facts[*filled].rank());
    std::unordered_set<const Value*> empty;
    for (const Value* part : node.inputs) {
      if (axis && facts[part].rank() == facts[*filled].rank() && (*facts[part].shape)[*axis] == 0)
        empty.insert(part);
    }
    return empty;
  }

  /// A wrong shape, even if no node sees it, can make onnxruntime pick a buffer of the wrong size.
  /// So a node whose output is hidden has its input hidden too.
  bool misleads_planner(Builder& b, const Node& node) const {
    return check_of(node) == LoadCheck::kMisjudges && is_misjudged(node, 0) &&
           can_hide(node.input(0)) && !stated_shape(b, node, node.outputs[0]);
  }

  /// Whether onnxruntime infers the shapes of the node's tensors, and no rule says if rightly.
  bool is_unchecked(const Node& node) const {
    return check_of(node) == LoadCheck::kUnknown &&
           (node.domain == "com.microsoft" ||
            (node.is("Optional") && workspace_.facts[node.input(0)].shape));
  }

  /// onnxruntime checks its own operators also in a subgraph that never runs.
  bool may_stop_loading(const Node& node, size_t input) const {
    const Value* value = node.input(input);
    if (!can_hide(value)) return false;
    if (check_of(node) == LoadCheck::kRejects) return true;
    // The body of a SequenceMap that stays is told the declared shape of the elements.
    const Node* owner = value->graph->owner;
    if (owner && owner->is("SequenceMap") && !value->producer) return true;
    return is_unchecked(node) && node.graph != workspace_.model.graph &&
           (value->follows_rewrite || workspace_.is_pinned);
  }

  Workspace& workspace_;
  Reach measured_;
  std::unordered_set<const Node*> fused_;
};

}  // namespace

bool add_shields(Workspace& workspace) {
  if (!is_rewritten(workspace) || workspace.opset < since::kLowestSupported) return false;
  const Shielder shielder(workspace);
  return edit_nodes(
      workspace, [&](const Node& node) { return shielder.needs_shield(node); },
      [&](Builder& b, Node& node) { return shielder.shield(b, node); });
}

}  // namespace cleave::legalize
