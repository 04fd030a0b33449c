#include "passes/legalize/faults.h"

#include <algorithm>
#include <utility>

#include "emit/ops.h"

namespace cleave::legalize {

std::vector<Limit> fault_limits(const Target& target) {
  std::vector<Limit> limits;
  for (const std::vector<Fault>& faults :
       {optimiser_faults(), kernel_faults(), output_faults(), open_shape_faults()}) {
    for (const Fault& fault : faults) {
      if (!target.repertoire.has_gap(fault.gap)) continue;
      limits.push_back({fault.op,
                        fault.is_met_by,
                        {},
                        {"target.form", std::string(fault.what),
                         "it gets this form wrong, and no way around that applies here",
                         "export the model with another form of it"}});
      if (fault.detour) limits.back().rewrites = {fault.detour};
    }
  }
  return limits;
}

const Node* only_reader(const Node* node) {
  const Value* value = node && node->outputs.size() == 1 ? node->outputs[0] : nullptr;
  return value && !value->is_output && value->readers.size() == 1 ? value->readers[0] : nullptr;
}

const Node* gelu_product(const Node& erf) {
  const Node* scale = erf.input(0) ? erf.input(0)->producer : nullptr;
  const Node* sum = only_reader(&erf);
  const Node* product = only_reader(sum);
  const bool is_gelu = scale && (scale->is("Div") || scale->is("Mul")) && product &&
                       sum->is("Add") && product->is("Mul");
  return is_gelu ? product : nullptr;
}

bool is_copy(Workspace& workspace, const Node& node) {
  if (!node.input(0) || node.outputs.size() != 1) return false;
  if (node.is("Identity")) return true;
  const Facts &before = workspace.facts[node.input(0)], &after = workspace.facts[node.outputs[0]];
  if (node.is("Cast")) return before.type == after.type && before.type != ElementType::kUndefined;
  const bool is_forward_slice =
      node.is("Slice") &&
      (!node.input(4) ||
       std::ranges::all_of(
           workspace.facts.integers(node.input(4)).value_or(std::vector<int64_t>{0}),
           [](int64_t step) { return step > 0; }));
  return (is_forward_slice || node.is("Reshape") || node.is("Expand") || node.is("Tile")) &&
         before.shape && before.shape == after.shape;
}

const Value* before_copies(Workspace& workspace, const Value* value) {
  while (value && value->producer && is_copy(workspace, *value->producer)) {
    value = value->producer->input(0);
  }
  return value;
}

std::optional<std::vector<int64_t>> positive_extents(Workspace& workspace, const Value* tensor) {
  const std::optional<Shape>& shape = workspace.facts[tensor].shape;
  if (!is_static(shape) || std::ranges::count(*shape, Dim(0)) > 0) return std::nullopt;
  std::vector<int64_t> extents;
  for (const Dim dim : *shape) extents.push_back(dim.offset);
  return extents;
}

Value* reshape_target(Builder& b, const Value* tensor) {
  const std::optional<std::vector<int64_t>> extents = positive_extents(b.workspace(), tensor);
  return extents ? list_constant(b, *extents) : nullptr;
}

void copy_passed_on(Builder& body) {
  for (Port& output : body.graph().outputs) {
    if (output.value->producer || output.value->initializer) continue;
    output.value->is_output = false;
    output.value = body.add_output(body.unshared_op("Identity", {output.value}));
  }
}

void make_condition_constant(Builder& body) {
  Graph& graph = body.graph();
  Value* condition = graph.inputs[1].value;
  const std::vector<Node*> nodes = std::exchange(graph.nodes, {});
  const std::vector<int64_t> dims(body.facts(condition).rank().value_or(0), 1);
  Node always = body.new_node("Identity", {body.constant(ElementType::kBool, dims, {1})});
  always.outputs = {condition};
  body.append(std::move(always));
  graph.nodes.insert(graph.nodes.end(), nodes.begin(), nodes.end());
}

bool has_opaque_copy(Builder& b, const Value* tensor) {
  using enum ElementType;
  constexpr int64_t kDoubleMaxSince = 8;  // In onnxruntime.
  const ElementType type = b.facts(tensor).type;
  return type == kBool || type == kFloat16 || type == kFloat32 ||
         (type == kFloat64 && b.opset() >= kDoubleMaxSince) ||
         ((type == kInt32 || type == kInt64) && b.opset() >= since::kIntegerMinMax);
}

Value* opaque_copy(Builder& b, Value* tensor) {
  return b.unshared_op(b.facts(tensor).type == ElementType::kBool ? "Or" : "Max", {tensor, tensor});
}

}  // namespace cleave::legalize
