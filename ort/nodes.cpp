#include "nodes.h"

#include <algorithm>
#include <unordered_map>

#include "base/checked.h"
#include "cpu/scratch.h"
#include "graph.h"

namespace cleave::ort {
namespace {

struct Argument {
  Argument(const Ort::KernelContext& context, size_t index) {
    const Ort::ConstValue value = context.GetInput(index);
    ONNXTensorElementDataType onnx_type{};
    const int64_t* extents = nullptr;
    size_t rank = 0;
    Ort::ThrowOnError(Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &onnx_type,
                                                                              &extents, &rank));
    type = static_cast<ElementType>(onnx_type);
    shape = {extents, rank};
    data = value.GetTensorRawData();
  }

  /// For a tensor of int64, or of int32, which is widened into `storage`.
  std::span<const int64_t> integers(std::vector<int64_t>& storage) const {
    const auto count = static_cast<size_t>(*checked_product(shape));
    if (type == ElementType::kInt64) return {static_cast<const int64_t*>(data), count};
    storage.assign(static_cast<const int32_t*>(data), static_cast<const int32_t*>(data) + count);
    return storage;
  }

  ElementType type;
  std::span<const int64_t> shape;
  const void* data;
};

std::unordered_map<std::string, size_t> index_by_name(std::span<const Ort::ConstValueInfo> values) {
  std::unordered_map<std::string, size_t> indices;
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] != nullptr) indices.emplace(values[index].GetName(), index);
  }
  return indices;
}

Ort::ConstNode splitting_node(Ort::ConstGraph group) {
  const std::vector<Ort::ConstNode> nodes = group.GetNodes();
  return *std::ranges::find_if(nodes, [](Ort::ConstNode n) { return !is_op(n, "SequenceAt"); });
}

/// Allocates the outputs, and fills them with the pieces at `positions`, or else with all in turn.
Status run_split(const Planner& planner, const Ort::KernelContext& context, Workers workers,
                 size_t data_input, std::optional<size_t> sizes_input,
                 std::span<const int64_t> positions) {
  const Argument input(context, data_input);
  std::vector<int64_t> storage;
  std::optional<SplitArgument> sizes;
  if (sizes_input) {
    const Argument given(context, *sizes_input);
    sizes = SplitArgument{given.integers(storage), given.shape.size(), given.type};
  }
  const Result<std::shared_ptr<const NodePlan>> planned =
      planner.plan(input.type, input.shape, sizes, positions);
  if (!planned) return planned.error();
  const NodePlan& plan = **planned;

  const size_t rank = plan.first_shape.size();
  cpu::Scratch<int64_t> shape(rank);
  std::ranges::copy(plan.first_shape, shape.data());
  cpu::Scratch<void*> places(plan.sizes.size());
  for (size_t output = 0; output < plan.sizes.size(); ++output) {
    if (plan.kept_axis) shape[*plan.kept_axis] = plan.sizes[output];
    places[output] = context.GetOutput(output, shape.data(), rank).GetTensorMutableRawData();
  }
  SessionThreads threads(context, workers, plan.bytes);
  plan.copier.run(input.data, places.data(), threads);
  return {};
}

}  // namespace

Status SplitNode::run(const Ort::KernelContext& context, Workers workers) const {
  const auto sizes_input = planner_.has_sizes_input() ? std::optional<size_t>(1) : std::nullopt;
  return run_split(planner_, context, workers, 0, sizes_input, {});
}

SequenceNode::SequenceNode(Ort::ConstGraph group, Ort::ConstNode fused)
    : SequenceNode(splitting_node(group), group, fused) {}

SequenceNode::SequenceNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused)
    : planner_(Operator(split)), name_(split.GetName()) {
  const auto inputs = index_by_name(fused.GetInputs());
  const auto outputs = index_by_name(fused.GetOutputs());
  data_input_ = inputs.at(input_of(split, 0).GetName());
  if (planner_.has_sizes_input()) sizes_input_ = inputs.at(input_of(split, 1).GetName());
  position_inputs_.resize(outputs.size());
  for (const Ort::ConstNode& reader : group.GetNodes()) {
    if (!is_op(reader, "SequenceAt")) continue;
    position_inputs_[outputs.at(reader.GetOutputs()[0].GetName())] =
        inputs.at(input_of(reader, 1).GetName());
  }
}

Status SequenceNode::run(const Ort::KernelContext& context, Workers workers) const {
  cpu::Scratch<int64_t> positions(position_inputs_.size());
  std::vector<int64_t> storage;
  for (size_t output = 0; output < position_inputs_.size(); ++output) {
    const auto position = Argument(context, position_inputs_[output]).integers(storage);
    if (position.empty()) {
      return Diagnostic{"ort.bad-position", "SequenceAt is given no position",
                        "its second input is an empty tensor", "pass one integer"};
    }
    positions[output] = position[0];
  }
  return run_split(planner_, context, workers, data_input_, sizes_input_, positions.span());
}

}  // namespace cleave::ort
