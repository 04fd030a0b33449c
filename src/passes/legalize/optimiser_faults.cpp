// Groups of nodes that an engine's optimiser fails on, though it runs each of them.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "emit/ops.h"
#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

bool is_constant(Workspace& workspace, const Value* value) {
  return value && dependence_of(workspace, value) == Dependence::kConstants;
}

bool comes_from(const Value* value, std::string_view op) {
  return value && value->producer && value->producer->is(op);
}

/// Keeps the node from being fused with its reader.
Edited with_identity_after(Builder& b, Node& node) {
  Value* result = renew_output(b, node, 0);
  b.put_back(node);
  return {{b.unshared_op("Identity", {result})}};
}

/// x * (0.5 * (1 + Erf)), as the dynamo exporter writes it, or 0.5 * (x * (1 + Erf)).
bool is_in_reordered_gelu(Workspace& workspace, const Node& erf) {
  const Node* product = gelu_product(erf);
  const Node* last = only_reader(product);
  return last && last->is("Mul") &&
         (is_constant(workspace, product->input(0)) || is_constant(workspace, product->input(1)) ||
          is_constant(workspace, last->input(0)));
}

bool is_quantized_with_bias(Workspace&, const Node& gemm) {
  const Node* reader = only_reader(&gemm);
  return comes_from(gemm.input(2), "DequantizeLinear") && reader && reader->is("QuantizeLinear");
}

/// The layout of a Conv or a pool reaches the node through all that keeps the shape.
bool may_get_blocked_layout(Workspace& workspace, const Node& norm) {
  const Value* input = before_copies(workspace, norm.input(0));
  const std::optional<size_t> rank = workspace.facts[input].rank();
  return (rank == 3 || rank == 5) && input->producer && !comes_from(input, "Reshape") &&
         norm.outputs.size() == 1;
}

Edited as_image(Builder& b, Node& norm) {
  Value* input = norm.inputs[0];
  const bool is_signal = b.facts(input).rank() == 3;
  // A Reshape to extents that may be 0 takes an Expand.
  if (!is_signal && b.opset() < since::kExpand && !positive_extents(b.workspace(), input)) {
    return std::nullopt;
  }
  Value* image = is_signal ? unsqueeze(b, input, 3) : merge_axes(b, input, 3);
  Node flat = norm;
  flat.inputs[0] = image;
  flat.outputs = {b.new_value(norm.op)};
  b.infer(b.append(flat));
  Value* result = flat.outputs[0];
  return {{is_signal ? squeeze(b, result, 3) : reshape(b, result, shape_of(b, input))}};
}

bool reduces_without_axes(Workspace& workspace, const Node& node) {
  return node.is_standard() && node.op.starts_with("Reduce") && !node.input(1) &&
         !node.find("axes") && node.integer("noop_with_empty_axes").value_or(0) == 0 &&
         workspace.facts[node.input(0)].rank() > 1 && node.outputs.size() == 1;
}

Edited with_every_axis(Builder& b, Node& node) {
  std::vector<int64_t> axes(*b.facts(node.input(0)).rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::vector<Value*> inputs{node.input(0)};
  std::vector<IntAttribute> attributes{{"keepdims", node.integer("keepdims").value_or(1)}};
  if (b.opset() >=
      (node.is("ReduceSum") ? since::kSqueezeAxesAsInput : since::kReduceAxesAsInput)) {
    inputs.push_back(list_constant(b, axes));
  } else {
    attributes.emplace_back("axes", axes);
  }
  return {{b.unshared_op(node.op, std::move(inputs), attributes)}};
}

/// The tensor that a Split or a Slice cut the value from, or null.
const Value* whole_of(Workspace& workspace, const Value* piece) {
  piece = before_copies(workspace, piece);
  const bool is_cut = comes_from(piece, "Split") || comes_from(piece, "Slice");
  return is_cut ? before_copies(workspace, piece->producer->input(0)) : nullptr;
}

/// The same for a piece after arithmetic with a constant.
const Value* whole_of_scaled(Workspace& workspace, const Value* part) {
  part = before_copies(workspace, part);
  const Node* math = part ? part->producer : nullptr;
  const auto is_op = [&](std::string_view op) { return math->is(op); };
  if (!math || std::ranges::none_of(std::array{"Add", "Sub", "Mul", "Div", "Neg"}, is_op)) {
    return nullptr;
  }
  const size_t operand = is_constant(workspace, math->input(0)) ? 1 : 0;
  if (math->input(1) && !is_constant(workspace, math->input(1 - operand))) return nullptr;
  return whole_of(workspace, math->input(operand));
}

/// The places of the scaled pieces beside which the Concat reads a bare piece of the same tensor,
/// of another size.
std::vector<size_t> scaled_pieces(Workspace& workspace, const Node& concat) {
  std::map<const Value*, std::set<std::optional<Shape>>> bare_shapes;
  for (const Value* part : concat.inputs) {
    const Value* whole = whole_of(workspace, part);
    if (whole) bare_shapes[whole].insert(workspace.facts[part].shape);
  }
  std::vector<size_t> places;
  for (size_t i = 0; i < concat.inputs.size(); ++i) {
    const auto& shapes = bare_shapes[whole_of_scaled(workspace, concat.inputs[i])];
    if (shapes.size() > shapes.count(workspace.facts[concat.inputs[i]].shape)) places.push_back(i);
  }
  return places;
}

bool joins_scaled_piece(Workspace& workspace, const Node& concat) {
  return !scaled_pieces(workspace, concat).empty();
}

Edited with_scaled_pieces_hidden(Builder& b, Node& concat) {
  if (!has_opaque_copy(b, concat.input(0))) return std::nullopt;
  for (const size_t i : scaled_pieces(b.workspace(), concat)) {
    concat.inputs[i] = opaque_copy(b, concat.inputs[i]);
  }
  b.put_back(concat);
  return concat.outputs;
}

/// A linear layer on windows of an image, and the Reshape, Transpose and Reshape that rejoin them.
bool is_bias_of_windows(Workspace& workspace, const Node& sum) {
  const Node* apart = only_reader(&sum);
  const Node* moved = only_reader(apart);
  const Node* joined = only_reader(moved);
  return joined && apart->is("Reshape") && moved->is("Transpose") && joined->is("Reshape") &&
         workspace.facts[sum.outputs[0]].rank() == 4 &&
         (comes_from(sum.input(0), "MatMul") || comes_from(sum.input(1), "MatMul"));
}

Edited with_opaque_copy_after(Builder& b, Node& node) {
  if (!has_opaque_copy(b, node.outputs[0])) return std::nullopt;
  Value* result = renew_output(b, node, 0);
  b.put_back(node);
  return {{opaque_copy(b, result)}};
}

}  // namespace

std::vector<Fault> optimiser_faults() {
  return {
      {"Erf:reordered", "Erf", is_in_reordered_gelu, with_identity_after,
       "a GELU with its factors in this order"},
      {"Gemm:quantized-bias", "Gemm", is_quantized_with_bias, with_identity_after,
       "a quantized Gemm with a bias"},
      {"InstanceNormalization:after-conv", "InstanceNormalization", may_get_blocked_layout,
       as_image, "InstanceNormalization of other than two spatial axes"},
      {"ReduceMax:no-axes", "", reduces_without_axes, with_every_axis, "a reduction without axes"},
      {"Add:windows", "Add", is_bias_of_windows, with_opaque_copy_after,
       "a linear layer on windows that are then joined"},
      {"Concat:scaled-piece", "Concat", joins_scaled_piece, with_scaled_pieces_hidden,
       "a Concat of unequal pieces with arithmetic on some of them"},
  };
}

}  // namespace cleave::legalize
