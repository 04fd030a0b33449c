// Any operator, shape, strides, limits and placement are refused with a reason, or give a plan.
// A small CPU plan is run against a naive copy; a WebGPU program must stay inside its buffers.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/checked.h"
#include "cleave/kernel.h"
#include "cleave/webgpu_program.h"
#include "fuzzing.h"

namespace cleave::fuzz {
namespace {

using Integers = std::vector<int64_t>;

constexpr int64_t kMostBytesRun = 1 << 16;
constexpr int64_t kMostPiecesListed = 2048;

/// Mostly from the range, and now and then an edge.
int64_t number(FuzzedDataProvider& dice, int64_t low, int64_t high) {
  return dice.ConsumeIntegralInRange(0, 15) == 15 ? dice.PickValueInArray(kEdges)
                                                  : dice.ConsumeIntegralInRange(low, high);
}

Integers numbers(FuzzedDataProvider& dice, size_t count, int64_t low, int64_t high) {
  Integers list(count);
  for (int64_t& item : list) item = number(dice, low, high);
  return list;
}

struct Operand {
  ElementType type;
  Integers shape;
  Integers strides;
};

/// How far the elements lie from the first, either way, if that is near enough to run the plan.
std::optional<int64_t> reach_of(const Operand& input) {
  const auto width = static_cast<int64_t>(byte_width(input.type));
  const std::optional<int64_t> elements = checked_product(input.shape);
  if (width == 0 || !elements || *elements > kMostBytesRun / width) return std::nullopt;
  if (input.strides.empty() || *elements == 0) return *elements * width;
  int64_t reach = width;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (input.shape[axis] > 1) reach += std::abs(input.strides[axis]) * (input.shape[axis] - 1);
    if (reach > kMostBytesRun * 16) return std::nullopt;
  }
  return reach;
}

/// Requires that the bytes at `dense` are the view's elements, and returns the place after them.
const std::byte* compare(const std::byte* dense, const View& view, const std::byte* at,
                         size_t axis) {
  if (axis == view.shape.size()) {
    require(std::memcmp(dense, at, byte_width(view.type)) == 0, "a piece equals its view");
    return dense + byte_width(view.type);
  }
  for (int64_t i = 0; i < view.shape[axis]; ++i) {
    dense = compare(dense, view, at + i * view.strides[axis], axis + 1);
  }
  return dense;
}

void check_cpu(const Result<Plan>& plan, const Operand& input) {
  if (!plan) return require_explained(plan.error());
  const std::optional<int64_t> reach = reach_of(input);
  if (!reach || plan->output_count() > kMostPiecesListed) return;
  // The memory is no larger than the input, so that the sanitizer sees any read beyond it.
  int64_t before = 0;
  for (size_t axis = 0; *reach > 0 && axis < input.strides.size(); ++axis) {
    before -= std::min<int64_t>(input.strides[axis] * (input.shape[axis] - 1), 0);
  }
  std::vector<uint8_t> memory(*reach);
  for (size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<uint8_t>(i % 251);
  const std::vector<View> views = plan->views(memory.data() + before);
  std::vector<std::vector<std::byte>> pieces;
  std::vector<Output> outputs;
  for (const View& view : views) {
    pieces.emplace_back(*checked_product(view.shape) * byte_width(view.type));
    outputs.push_back({pieces.back().data(), view.type, view.shape});
  }
  require(!!plan->run(memory.data() + before, outputs, shared_pool(1)), "a plan runs");
  for (size_t i = 0; i < views.size(); ++i) {
    if (pieces[i].empty()) continue;
    compare(pieces[i].data(), views[i], static_cast<const std::byte*>(views[i].data), 0);
  }
}

webgpu::Placement draw_placement(FuzzedDataProvider& dice, int64_t pieces) {
  const auto buffer = [&] {
    return webgpu::BufferInfo{static_cast<uint64_t>(dice.ConsumeIntegralInRange(0, 1 << 20)),
                              dice.ConsumeIntegral<uint8_t>() ^ webgpu::BufferInfo().usage};
  };
  webgpu::Placement placement{.input_offset = static_cast<uint64_t>(number(dice, 0, 9)),
                              .bindable = dice.ConsumeBool()};
  if (dice.ConsumeBool()) placement.input = buffer();
  placement.outputs.resize(dice.ConsumeIntegralInRange(0, 12));
  std::ranges::generate(placement.outputs, buffer);
  if (dice.ConsumeBool()) placement.pieces.resize(std::min<int64_t>(pieces, 24));
  for (webgpu::Place& place : placement.pieces) {
    place = {static_cast<int32_t>(number(dice, -2, std::ssize(placement.outputs))),
             static_cast<uint64_t>(number(dice, 0, 1 << 16)) * (dice.ConsumeBool() ? 1 : 4)};
  }
  return placement;
}

void check_webgpu(FuzzedDataProvider& dice, const Cut& cut, const Operand& input) {
  // Planning rightly takes time in proportion to the pieces, and to the bindings that they need.
  if (cut.pieces.count() > kMostPiecesListed && cut.pieces.count() <= webgpu::kMaxPieces) return;
  webgpu::Limits limits;
  if (checked_product(input.shape).value_or(0) <= kMostBytesRun && dice.ConsumeBool()) {
    limits = {static_cast<uint64_t>(number(dice, 0, 1 << 22)),
              static_cast<uint64_t>(number(dice, 0, 1 << 16)),
              static_cast<uint32_t>(dice.ConsumeBool() ? number(dice, 0, 300) : 32),
              static_cast<uint32_t>(number(dice, 0, 10)),
              static_cast<uint32_t>(number(dice, 0, 9))};
  }
  const Result<webgpu::Program> program =
      webgpu::plan(cut, input.shape, static_cast<int64_t>(byte_width(input.type)), limits,
                   draw_placement(dice, cut.pieces.count()));
  if (!program) return require_explained(program.error());
  const auto require_inside = [&](const webgpu::Range& range) {
    const uint64_t size = program->buffers.at(range.buffer).bytes;
    require(range.offset <= size && range.bytes <= size - range.offset, "a range is in its buffer");
  };
  for (const auto& [source_offset, destination] : program->copies) {
    require_inside({0, source_offset, destination.bytes});
    require_inside(destination);
  }
  for (const webgpu::Dispatch& dispatch : program->dispatches) {
    require(dispatch.workgroups <= limits.workgroups &&
                dispatch.bindings.size() <= limits.storage_buffers,
            "a dispatch is within the limits");
    for (const webgpu::Range& binding : dispatch.bindings) {
      require_inside(binding);
      require(
          binding.offset % limits.offset_alignment == 0 && binding.bytes <= limits.binding_bytes,
          "a binding is within the limits");
    }
  }
}

void check_planning(FuzzedDataProvider& dice, const auto& op, const Operand& input) {
  check_cpu(Plan::create(op, input.type, input.shape, input.strides), input);
  const Result<Cut> cut = resolve(op, input.shape);
  if (cut) check_webgpu(dice, *cut, input);
}

void check_planning(FuzzedDataProvider& dice) {
  Operand input{static_cast<ElementType>(dice.ConsumeIntegralInRange(0, 27)),
                numbers(dice, dice.ConsumeIntegralInRange(0, 6), 0, dice.ConsumeBool() ? 5 : 200)};
  if (dice.ConsumeBool()) input.strides = numbers(dice, input.shape.size(), -64, 256);
  const int64_t axis = number(dice, -3, 3);
  const Integers sizes =
      numbers(dice, dice.ConsumeIntegralInRange(0, 20), 0, dice.ConsumeBool() ? 4 : 90);
  std::optional<SplitArgument> split;
  if (dice.ConsumeBool())
    split = {.values = sizes, .rank = dice.ConsumeIntegralInRange<size_t>(0, 2)};
  // Chance alone would rarely make the sizes add up.
  if (const Result<size_t> at = resolve_axis(axis, input.shape.size()); at && dice.ConsumeBool()) {
    input.shape[*at] = checked_sum(sizes).value_or(0);
  }
  if (dice.ConsumeBool()) {
    return check_planning(dice, SplitToSequence{axis, split, dice.ConsumeBool()}, input);
  }
  Split op{.axis = axis, .split = split, .opset = number(dice, 12, 19)};
  if (dice.ConsumeBool()) op.num_outputs = number(dice, 0, 40);
  if (dice.ConsumeBool()) op.output_count = number(dice, 0, 40);
  check_planning(dice, op, input);
}

}  // namespace
}  // namespace cleave::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider dice(data, size);
  cleave::fuzz::check_planning(dice);
  return 0;
}
