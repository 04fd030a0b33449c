// Tensors without elements. A Concat can do without them, and then what made them often goes too.
#include <algorithm>

#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool is_empty(Workspace& workspace, const Value* value) {
  const std::optional<Shape>& shape = workspace.facts[value].shape;
  return shape && std::ranges::count(*shape, Dim(0)) > 0;
}

bool touches_empty_tensor(Workspace& workspace, const Node& node) {
  const bool allows_inner = workspace.target.empty_tensors || node.is("Constant");
  const auto is_empty_result = [&](const Value* value) {
    return is_empty(workspace, value) && (value->is_output || !allows_inner);
  };
  // An empty constant is also how a model leaves out an operand, or spells a scalar's shape.
  const auto is_empty_data = [&](const Value* value) {
    return is_empty(workspace, value) && (node.is("Concat") || !workspace.facts[value].constant);
  };
  return std::ranges::any_of(node.outputs, is_empty_result) ||
         (!allows_inner && std::ranges::any_of(node.inputs, is_empty_data));
}

Edited without_empty_parts(Builder& b, Node& node) {
  if (!node.is("Concat") || node.outputs.size() != 1 || is_empty(b.workspace(), node.outputs[0]) ||
      std::ranges::count(node.inputs, nullptr) > 0) {
    return std::nullopt;
  }
  // A part may be empty along another axis, and then the others are too, or the node fails.
  const int64_t axis = node.integer("axis").value_or(0);
  std::vector<Value*> parts = node.inputs;
  const size_t dropped = std::erase_if(parts, [&](const Value* part) {
    const Shape shape = b.facts(part).shape.value_or(Shape{});
    const auto place = static_cast<size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
    return place < shape.size() && shape[place] == 0;
  });
  if (dropped == 0 || parts.empty()) return std::nullopt;
  return {{concat(b, std::move(parts), axis)}};
}

}  // namespace

std::optional<Limit> empty_tensors_limit(const Target& target) {
  if (target.empty_tensors && target.empty_outputs) return std::nullopt;
  return Limit{"",
               touches_empty_tensor,
               {without_empty_parts},
               {"target.empty", "a node with an empty tensor",
                target.empty_tensors ? "it cannot return one" : "each extent must be at least 1",
                "export the model without the empty tensor"}};
}

}  // namespace cleave::legalize
