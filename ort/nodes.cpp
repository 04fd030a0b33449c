#include "nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/checked.h"
#include "cpu/copier.h"
#include "cpu/scratch.h"
#include "graph.h"

namespace cleave::ort {
namespace {

/// The session's intra-op threads. The API does not say how many there are, so this goes by the
/// default pool. They start late, and several tasks for each let the caller make up for that.
class SessionThreads final : public Executor {
 public:
  explicit SessionThreads(const Ort::KernelContext& context) : context_(context) {}
  size_t concurrency() const override { return 4 * shared_pool().concurrency(); }
  void parallel_for(size_t count, Task task, void* data) override {
    context_.ParallelFor(task, count, 0, data);
  }

 private:
  const Ort::KernelContext& context_;
};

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

Result<Cut> cut_of(const Operator& op, const Argument& input, const Ort::KernelContext& context,
                   std::optional<size_t> sizes_input) {
  if (!sizes_input) return op.resolve(input.shape, std::nullopt);
  const Argument sizes(context, *sizes_input);
  std::vector<int64_t> storage;
  return op.resolve(input.shape,
                    SplitArgument{sizes.integers(storage), sizes.shape.size(), sizes.type});
}

Diagnostic bad_position(std::span<const int64_t> position, int64_t length) {
  return {"ort.bad-position",
          position.empty() ? "SequenceAt is given no position"
                           : fmt::format("SequenceAt reads position {}", position[0]),
          fmt::format("the sequence has {} elements", length),
          "check the position, and the extent of the axis that is split"};
}

/// Allocates output i, and fills it with piece `pieces[i]`. Requires at least one.
Status copy_pieces(const Argument& input, const Cut& cut, std::span<const int64_t> pieces,
                   const Ort::KernelContext& context) {
  const auto element_bytes = static_cast<int64_t>(byte_width(input.type));
  const Result<Layout> layout = layout_of(cut, input.shape, element_bytes);
  if (!layout) return layout.error();
  cpu::Scratch<void*> places(pieces.size());
  std::vector<int64_t> shape = cut.piece_shape(input.shape, pieces[0]);
  for (size_t output = 0; output < pieces.size(); ++output) {
    if (cut.keeps_axis) shape[cut.axis] = cut.pieces.size(pieces[output]);
    places[output] = context.GetOutput(output, shape).GetTensorMutableRawData();
  }
  SessionThreads threads(context);
  cpu::Copier(*layout, pieces).run(input.data, places.data(), threads);
  return {};
}

}  // namespace

Status SplitNode::run(const Ort::KernelContext& context) const {
  const Argument input(context, 0);
  const auto sizes_input = operator_.has_sizes_input() ? std::optional<size_t>(1) : std::nullopt;
  const Result<Cut> cut = cut_of(operator_, input, context, sizes_input);
  if (!cut) return cut.error();
  cpu::Scratch<int64_t> pieces(static_cast<size_t>(cut->pieces.count()));
  std::iota(pieces.span().begin(), pieces.span().end(), 0);
  return copy_pieces(input, *cut, pieces.span(), context);
}

SequenceNode::SequenceNode(Ort::ConstGraph group, Ort::ConstNode fused)
    : SequenceNode(splitting_node(group), group, fused) {}

SequenceNode::SequenceNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused)
    : operator_(split), name_(split.GetName()) {
  const auto inputs = index_by_name(fused.GetInputs());
  const auto outputs = index_by_name(fused.GetOutputs());
  data_input_ = inputs.at(input_of(split, 0).GetName());
  if (operator_.has_sizes_input()) sizes_input_ = inputs.at(input_of(split, 1).GetName());
  position_inputs_.resize(outputs.size());
  for (const Ort::ConstNode& reader : group.GetNodes()) {
    if (!is_op(reader, "SequenceAt")) continue;
    position_inputs_[outputs.at(reader.GetOutputs()[0].GetName())] =
        inputs.at(input_of(reader, 1).GetName());
  }
}

Status SequenceNode::run(const Ort::KernelContext& context) const {
  const Argument input(context, data_input_);
  const Result<Cut> cut = cut_of(operator_, input, context, sizes_input_);
  if (!cut) return cut.error();
  const int64_t length = cut->pieces.count();
  cpu::Scratch<int64_t> pieces(position_inputs_.size());
  std::vector<int64_t> storage;
  for (size_t output = 0; output < position_inputs_.size(); ++output) {
    const auto position = Argument(context, position_inputs_[output]).integers(storage);
    if (position.empty() || position[0] < -length || position[0] >= length) {
      return bad_position(position, length);
    }
    pieces[output] = position[0] < 0 ? position[0] + length : position[0];
  }
  return copy_pieces(input, *cut, pieces.span(), context);
}

}  // namespace cleave::ort
