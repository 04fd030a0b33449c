#include "fused_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/checked.h"
#include "cpu/copier.h"
#include "cpu/scratch.h"
#include "graph.h"

namespace cleave::ort {
namespace {

/// The session's intra-op threads. The API does not say how many there are, so this offers the
/// default number of tasks; a smaller pool just runs several each.
class SessionThreads final : public Executor {
 public:
  explicit SessionThreads(const Ort::KernelContext& context) : context_(context) {}
  size_t concurrency() const override { return shared_pool().concurrency(); }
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

}  // namespace

FusedNode::FusedNode(Ort::ConstGraph group, Ort::ConstNode fused)
    : FusedNode(splitting_node(group), group, fused) {}

FusedNode::FusedNode(Ort::ConstNode split, Ort::ConstGraph group, Ort::ConstNode fused)
    : operator_(split), name_(split.GetName()) {
  const auto inputs = index_by_name(fused.GetInputs());
  data_input_ = inputs.at(input_of(split, 0).GetName());
  if (const auto sizes = input_of(split, 1); sizes != nullptr) {
    sizes_input_ = inputs.at(sizes.GetName());
  }
  if (is_op(split, "Split")) {
    const auto pieces = index_by_name(split.GetOutputs());
    for (const Ort::ConstValueInfo& output : fused.GetOutputs()) {
      pieces_.push_back(static_cast<int64_t>(pieces.at(output.GetName())));
    }
    return;
  }
  const auto outputs = index_by_name(fused.GetOutputs());
  position_inputs_.resize(outputs.size());
  for (const Ort::ConstNode& reader : group.GetNodes()) {
    if (!is_op(reader, "SequenceAt")) continue;
    position_inputs_[outputs.at(reader.GetOutputs()[0].GetName())] =
        inputs.at(input_of(reader, 1).GetName());
  }
}

Result<std::vector<int64_t>> FusedNode::read_positions(const Ort::KernelContext& context,
                                                       int64_t length) const {
  std::vector<int64_t> pieces;
  std::vector<int64_t> storage;
  pieces.reserve(position_inputs_.size());
  for (const size_t input : position_inputs_) {
    const std::span<const int64_t> position = Argument(context, input).integers(storage);
    if (position.empty() || position[0] < -length || position[0] >= length) {
      return Diagnostic{"ort.bad-position",
                        position.empty() ? "SequenceAt is given no position"
                                         : fmt::format("SequenceAt reads position {}", position[0]),
                        fmt::format("the sequence has {} elements", length),
                        "check the position, and the extent of the axis that is split"};
    }
    pieces.push_back(position[0] < 0 ? position[0] + length : position[0]);
  }
  return pieces;
}

Status FusedNode::run(OrtKernelContext* kernel_context) const {
  const Ort::KernelContext context(kernel_context);
  const Argument input(context, data_input_);
  std::vector<int64_t> storage;
  std::optional<SplitArgument> sizes;
  if (sizes_input_) {
    const Argument argument(context, *sizes_input_);
    sizes = {argument.integers(storage), argument.shape.size(), argument.type};
  }
  const Result<Cut> cut = operator_.resolve(input.shape, sizes);
  if (!cut) return cut.error();
  const auto element_bytes = static_cast<int64_t>(byte_width(input.type));
  const Result<Layout> layout = layout_of(*cut, input.shape, element_bytes);
  if (!layout) return layout.error();
  const Result<std::vector<int64_t>> positions = read_positions(context, cut->pieces.count());
  if (!positions) return positions.error();

  const std::vector<int64_t>& pieces = pieces_.empty() ? *positions : pieces_;
  cpu::Scratch<void*> places(pieces.size());
  std::vector<int64_t> shape = cut->piece_shape(input.shape, pieces[0]);
  for (size_t output = 0; output < pieces.size(); ++output) {
    if (cut->keeps_axis) shape[cut->axis] = cut->pieces.size(pieces[output]);
    places[output] = context.GetOutput(output, shape).GetTensorMutableRawData();
  }
  SessionThreads threads(context);
  cpu::Copier(*layout, pieces).run(input.data, places.data(), threads);
  return {};
}

}  // namespace cleave::ort
