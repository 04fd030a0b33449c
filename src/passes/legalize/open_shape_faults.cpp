// Faults that only show on a shape that is not a constant, or on the numbers read from one.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "cleave/rules.h"
#include "emit/ops.h"
#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

bool is_any(const Node& node, std::initializer_list<std::string_view> ops) {
  return node.is_standard() && std::ranges::count(ops, node.op) > 0;
}

bool is_read_from_shapes(Workspace& workspace, const Value* value) {
  return value && !workspace.facts.is_known(value) &&
         dependence_of(workspace, value) == Dependence::kShapes;
}

/// Whether the data decide the extent, and may make it 0.
bool may_be_left_empty(Workspace& workspace, Dim dim) {
  const Dims& dims = workspace.facts.dims();
  return !dim.constant() && !dims.is_positive(dim) && dims.deciding_names(dim).empty();
}

// TVM holds an extent, and a list of them, as something other than a tensor.

bool lists_extent_by_reshape(Workspace& workspace, const Node& reshape) {
  return workspace.facts[reshape.input(0)].rank() == 0 && reshape.outputs.size() == 1 &&
         workspace.facts[reshape.outputs[0]].rank() == 1 &&
         is_read_from_shapes(workspace, reshape.input(0));
}

Edited as_unsqueeze(Builder& b, Node& reshape) { return {{unsqueeze(b, reshape.input(0), 0)}}; }

/// A Gather of a list of positions gives a tensor again.
bool is_list_of_extents(Workspace& workspace, const Value* value) {
  if (!is_read_from_shapes(workspace, value) || workspace.facts[value].rank() != 1 ||
      !is_static(workspace.facts[value].shape)) {
    return false;
  }
  while (value && value->producer && is_any(*value->producer, {"Slice", "Reshape", "Cast"})) {
    value = value->producer->input(0);
  }
  return value && value->producer && is_any(*value->producer, {"Shape", "Concat", "Unsqueeze"});
}

bool computes_on_extents(Workspace& workspace, const Node& node) {
  return !is_any(node, {"Cast", "CastLike", "Concat", "ConstantOfShape", "Equal", "Expand",
                        "Gather", "Reshape", "Resize", "Shape", "Slice", "Squeeze", "Where"}) &&
         std::ranges::any_of(
             node.inputs, [&](const Value* input) { return is_list_of_extents(workspace, input); });
}

Edited with_gathered_extents(Builder& b, Node& node) {
  for (Value*& input : node.inputs) {
    if (!is_list_of_extents(b.workspace(), input)) continue;
    std::vector<int64_t> all(static_cast<size_t>(b.facts(input).shape->front().offset));
    std::iota(all.begin(), all.end(), 0);
    input = b.unshared_op("Gather", {input, list_constant(b, all)});
  }
  b.put_back(node);
  return node.outputs;
}

bool counts_by_extent(Workspace& workspace, const Node& top) {
  return is_read_from_shapes(workspace, top.input(1));
}

// TVM writes a reduction's first value inside its loop, so an empty axis leaves stale memory.

bool is_guarded(const Node& reduction) {
  const auto maker = [](const Node* node, std::string_view op) {
    return node && node->is(op) && node->input(0) ? node->input(0)->producer : nullptr;
  };
  const Node* choice = only_reader(&reduction);
  const Node* test = maker(choice, "Where");
  const Node* size = maker(test, "Equal");
  return size && size->is("Size") && size->input(0) == reduction.input(0);
}

bool may_reduce_nothing(Workspace& workspace, const Node& node) {
  if (!node.is_standard() || !node.op.starts_with("Reduce") || node.outputs.size() != 1) {
    return false;
  }
  const Shape before = workspace.facts[node.input(0)].shape.value_or(Shape{});
  const Shape after = workspace.facts[node.outputs[0]].shape.value_or(before);
  const auto is_reduced_and_left_to_data = [&](Dim dim) {
    return may_be_left_empty(workspace, dim) &&
           std::ranges::count(after, dim) < std::ranges::count(before, dim);
  };
  return std::ranges::any_of(before, is_reduced_and_left_to_data) && !is_guarded(node);
}

/// What ONNX defines as the reduction of no elements; onnxruntime adds 0 for the mean.
Value* reduction_of_nothing(Builder& b, const Node& node, ElementType type) {
  using enum ElementType;
  const bool is_lowest = is_any(node, {"ReduceMax", "ReduceLogSum", "ReduceLogSumExp"});
  const bool is_extreme = is_lowest || node.is("ReduceMin");
  const int64_t plain = node.is("ReduceProd") ? 1 : 0;
  if (type == kInt32 || type == kInt64) {
    const int64_t highest = type == kInt32 ? std::numeric_limits<int32_t>::max() : kEnd;
    return b.constant(type, {}, {is_lowest ? -highest - 1 : is_extreme ? highest : plain});
  }
  if (type != kFloat16 && type != kFloat32 && type != kFloat64) return nullptr;
  const float highest = std::numeric_limits<float>::infinity();
  const auto bytes =
      std::bit_cast<std::array<char, sizeof(float)>>(is_lowest    ? -highest
                                                     : is_extreme ? highest
                                                                  : static_cast<float>(plain));
  Value* number = b.constant(Array{kFloat32, {}, {bytes.begin(), bytes.end()}});
  return type == kFloat32 ? number : b.op("Cast", {number}, {{"to", static_cast<int64_t>(type)}});
}

Edited with_result_for_nothing(Builder& b, Node& node) {
  Value* otherwise = reduction_of_nothing(b, node, b.facts(node.input(0)).type);
  if (!otherwise || b.opset() < since::kWhere) return std::nullopt;
  Value* size = b.unshared_op("Size", {node.input(0)});
  Value* is_empty = b.unshared_op("Equal", {size, scalar_constant(b, 0)});
  Value* reduced = renew_output(b, node, 0);
  b.put_back(node);
  Node choice = b.new_node("Where", {is_empty, otherwise, reduced});
  choice.outputs = {b.new_value("Where")};
  b.describe(choice.outputs[0], b.facts(reduced));
  reduced->readers = {&b.append(std::move(choice))};
  Value* result = reduced->readers[0]->outputs[0];
  // TVM has lost the shape by now, and cannot join tensors that have none.
  Value* shape = reshape_target(b, result);
  return {{shape ? b.unshared_op("Reshape", {result, shape}) : result}};
}

// tract has no backward Slice of a symbolic axis.

std::optional<int64_t> backward_open_axis(Workspace& workspace, const Node& slice) {
  Inference& facts = workspace.facts;
  const Shape shape = facts[slice.input(0)].shape.value_or(Shape{});
  const std::vector<int64_t> steps =
      facts.integers(slice.input(4)).value_or(std::vector<int64_t>{});
  const std::vector<int64_t> axes = facts.integers(slice.input(3)).value_or(std::vector<int64_t>{});
  for (size_t i = 0; i < steps.size(); ++i) {
    const Result<size_t> axis =
        resolve_axis(i < axes.size() ? axes[i] : static_cast<int64_t>(i), shape.size());
    if (steps[i] < 0 && axis && !shape[*axis].constant()) return static_cast<int64_t>(*axis);
  }
  return std::nullopt;
}

bool goes_back_on_open_axis(Workspace& workspace, const Node& slice) {
  return backward_open_axis(workspace, slice).has_value();
}

Edited reversed_by_gather(Builder& b, Node& slice) {
  Inference& facts = b.facts();
  const bool is_reversal = facts.integer(slice.input(4)) == -1 &&
                           facts.integer(slice.input(1)) == -1 &&
                           facts.integer(slice.input(2)).value_or(0) <= -kEnd;
  if (!is_reversal || b.opset() < since::kRange) return std::nullopt;
  const int64_t axis = *backward_open_axis(b.workspace(), slice);
  Value* length = extent_of(b, slice.input(0), axis);
  Value* last = sub(b, length, 1);
  return {{gather(b, slice.input(0), sub(b, last, range(b, length)), axis)}};
}

// TVM loses every extent of a Slice whose bounds the data decide, and can then neither join nor
// broadcast it. Of a Compress it loses only the one.

/// The one axis of such a Slice, if a mask of constant length can stand for its bounds.
std::optional<size_t> axis_cut_by_data(Workspace& workspace, const Node& slice) {
  Inference& facts = workspace.facts;
  const Facts& data = facts[slice.input(0)];
  const Value *start = slice.input(1), *end = slice.input(2);
  if (!start || !end || slice.outputs.size() != 1 || data.rank() < 2 ||
      data.type == ElementType::kBfloat16 || workspace.opset < since::kRange ||
      facts[start].shape != Shape{1} || (slice.input(4) && facts.integer(slice.input(4)) != 1) ||
      std::max(dependence_of(workspace, start), dependence_of(workspace, end)) !=
          Dependence::kData) {
    return std::nullopt;
  }
  const std::optional<int64_t> given = slice.input(3) ? facts.integer(slice.input(3)) : 0;
  if (!given) return std::nullopt;
  const Result<size_t> axis = resolve_axis(*given, data.shape->size());
  return axis && (*data.shape)[*axis].constant() > 0 ? std::optional(*axis) : std::nullopt;
}

bool is_cut_by_data(Workspace& workspace, const Node& slice) {
  return axis_cut_by_data(workspace, slice).has_value();
}

Edited as_compress(Builder& b, Node& slice) {
  const size_t axis = *axis_cut_by_data(b.workspace(), slice);
  const int64_t length = (*b.facts(slice.input(0)).shape)[axis].offset;
  Value* positions = range(b, scalar_constant(b, length));
  const auto lie_before = [&](Value* given) {
    Value* bound = to_int64(b, given);
    return less(b, positions, where(b, less(b, bound, 0), add(b, bound, length), bound));
  };
  Value* from_start = b.op("Not", {lie_before(slice.input(1))});
  Value* mask = b.op("And", {from_start, lie_before(slice.input(2))});
  return {{b.op("Compress", {slice.input(0), mask}, {{"axis", static_cast<int64_t>(axis)}})}};
}

// MNN's converter takes a tensor from outside a subgraph to have one axis. Once a node has dropped
// that, a Gather divides by a rank of 0.

bool gathers_from_part_of_capture(Workspace& workspace, const Node& gather) {
  constexpr int kMostSteps = 16;  // Keeps the time linear.
  const Value* source = gather.input(0);
  for (int step = 0; source && source->graph == gather.graph; ++step) {
    const Node* maker = source->producer;
    if (!maker || step == kMostSteps || is_any(*maker, {"Reshape", "Shape"})) return false;
    source = maker->input(0);
  }
  const std::optional<size_t> rank = workspace.facts[gather.input(0)].rank();
  return rank > 0 && workspace.facts[source].rank() > rank &&
         dependence_of(workspace, source) != Dependence::kConstants;
}

/// Each 0 copies an extent, so the converter gives up on the shape, and assumes nothing.
Edited with_shape_hidden(Builder& b, Node& gather) {
  const std::vector<int64_t> same(*b.facts(gather.input(0)).rank(), 0);
  gather.inputs[0] = b.unshared_op("Reshape", {gather.input(0), list_constant(b, same)});
  b.put_back(gather);
  return gather.outputs;
}

// MNN cannot multiply an empty batch of matrices by weights, though it can one empty matrix.

bool may_multiply_empty_batch(Workspace& workspace, const Node& product) {
  const Shape batch = workspace.facts[product.input(0)].shape.value_or(Shape{});
  const auto weights = positive_extents(workspace, product.input(1));
  const auto is_open = [](Dim dim) { return dim.constant().value_or(0) == 0; };
  return batch.size() > 2 && product.outputs.size() == 1 &&
         std::ranges::count_if(batch, is_open) == 1 &&
         std::ranges::any_of(batch.begin(), batch.end() - 1,
                             [&](Dim dim) { return may_be_left_empty(workspace, dim); }) &&
         weights && weights->size() == 2 &&
         dependence_of(workspace, product.input(1)) == Dependence::kConstants;
}

Edited as_product_of_rows(Builder& b, Node& product) {
  std::vector<int64_t> extents;
  for (const Dim dim : *b.facts(product.input(0)).shape)
    extents.push_back(dim.constant().value_or(-1));
  Value* rows = b.op("Reshape", {product.input(0), list_constant(b, {-1, extents.back()})});
  extents.back() = b.facts(product.input(1)).shape->back().offset;
  return {{b.op("Reshape", {b.op("MatMul", {rows, product.input(1)}), list_constant(b, extents)})}};
}

}  // namespace

std::vector<Fault> open_shape_faults() {
  return {
      {"Reshape:extent", "Reshape", lists_extent_by_reshape, as_unsqueeze,
       "a Reshape of an extent"},
      {"ReduceMin:extents", "", computes_on_extents, with_gathered_extents,
       "arithmetic on a list of extents"},
      {"TopK:extent", "TopK", counts_by_extent, nullptr, "a TopK whose count is read from a shape"},
      {"ReduceMax:nothing", "", may_reduce_nothing, with_result_for_nothing,
       "a reduction of an axis that may be empty"},
      {"Slice:backward", "Slice", goes_back_on_open_axis, reversed_by_gather,
       "a backward Slice of an axis whose extent is not a constant"},
      {"Slice:lost-shape", "Slice", is_cut_by_data, as_compress,
       "a Slice whose bounds the data decide"},
      {"Gather:captured", "Gather", gathers_from_part_of_capture, with_shape_hidden,
       "a Gather from a part of a tensor that lies outside its subgraph"},
      {"MatMul:empty-batch", "MatMul", may_multiply_empty_batch, as_product_of_rows,
       "a MatMul of a batch that may be empty"},
  };
}

}  // namespace cleave::legalize
