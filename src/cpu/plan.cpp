#include <fmt/format.h>

#include <string>

#include "base/checked.h"
#include "cleave/kernel.h"
#include "cpu/checks.h"
#include "cpu/copier.h"
#include "cpu/memory.h"
#include "cpu/scratch.h"

namespace cleave {
namespace {

/// An empty tensor's strides are all zero, since nothing else bounds them.
std::vector<int64_t> strides_of(const cpu::Source& source, bool is_empty) {
  if (!is_empty && !source.strides.empty()) return {source.strides.begin(), source.strides.end()};
  std::vector<int64_t> strides(source.shape.size());
  int64_t stride = is_empty ? 0 : source.element_bytes;
  for (size_t axis = strides.size(); axis-- > 0; stride *= source.shape[axis])
    strides[axis] = stride;
  return strides;
}

/// Assigns the strings under `from` in row-major order, and returns the place after the last.
std::string* assign_strings(std::string* to, const std::byte* from, std::span<const int64_t> shape,
                            std::span<const int64_t> strides) {
  if (shape.empty()) {
    *to = *reinterpret_cast<const std::string*>(from);
    return to + 1;
  }
  for (int64_t index = 0; index < shape[0]; ++index) {
    to = assign_strings(to, from + index * strides[0], shape.subspan(1), strides.subspan(1));
  }
  return to;
}

template <typename Op>
Result<std::vector<Tensor>> plan_and_run(const Op& op, const Input& input, Executor& executor) {
  const Result<Plan> plan = Plan::create(op, input.type, input.shape, input.strides);
  if (!plan) return plan.error();
  return plan->run(input.data, executor);
}

}  // namespace

size_t Tensor::element_count() const { return static_cast<size_t>(*checked_product(shape)); }

struct Plan::State {
  ElementType type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  Cut cut;
  cpu::Job job;
  cpu::Copier copier;
};

Result<Plan> Plan::create(Result<Cut> cut, const Input& input) {
  if (!cut) return cut.error();
  const size_t width =
      input.type == ElementType::kString ? sizeof(std::string) : byte_width(input.type);
  if (width == 0) {
    return Diagnostic{"kernel.element-type", fmt::format("the input holds {}", name_of(input.type)),
                      "the kernel moves strings and elements of whole bytes",
                      "cast to a wider type, or split the packed bytes as uint8"};
  }
  const cpu::Source source{static_cast<int64_t>(width), input.shape, input.strides};
  Result<cpu::Job> job = cpu::job_of(*cut, source);
  if (!job) return job.error();
  cpu::Copier copier(job->layout, cut->axis, source);
  return Plan(std::make_shared<const State>(
      State{input.type, std::vector(input.shape.begin(), input.shape.end()),
            strides_of(source, job->layout.rows == 0), *std::move(cut), *std::move(job),
            std::move(copier)}));
}

Result<Plan> Plan::create(const Split& op, ElementType type, std::span<const int64_t> shape,
                          std::span<const int64_t> strides) {
  return create(resolve(op, shape), {nullptr, type, shape, strides});
}

Result<Plan> Plan::create(const SplitToSequence& op, ElementType type,
                          std::span<const int64_t> shape, std::span<const int64_t> strides) {
  return create(resolve(op, shape), {nullptr, type, shape, strides});
}

size_t Plan::output_count() const { return static_cast<size_t>(state_->cut.pieces.count()); }

std::vector<int64_t> Plan::output_shape(size_t index) const {
  return state_->cut.piece_shape(state_->shape, static_cast<int64_t>(index));
}

Result<std::vector<Tensor>> Plan::run(const void* input, Executor& executor) const {
  if (Status status = cpu::check_memory(state_->job, input, {}); !status) return status.error();
  std::vector<Tensor> tensors(output_count());
  cpu::Scratch<void*> places(tensors.size());
  cpu::PieceAllocator allocator(state_->job.layout);
  std::shared_ptr<void> block;
  for (size_t index = 0; index < tensors.size(); ++index) {
    Tensor& tensor = tensors[index];
    tensor.type = state_->type;
    tensor.shape = output_shape(index);
    if (tensor.type == ElementType::kString) {
      tensor.data = std::shared_ptr<std::string[]>(new std::string[tensor.element_count()]);
    } else {
      const Result<cpu::PieceAllocator::Allocation> place = allocator.next();
      if (!place) return place.error();
      if (place->opens_block) block.reset(place->data, cpu::free_block);
      tensor.data = {block, place->data};
    }
    places[index] = tensor.data.get();
  }
  run_unchecked(input, places.span(), executor);
  return tensors;
}

Status Plan::run(const void* input, std::span<const Output> outputs, Executor& executor) const {
  const State& state = *state_;
  if (outputs.size() != output_count()) return cpu::wrong_output_count(state.cut, outputs.size());
  cpu::Scratch<void*> places(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Output& output = outputs[index];
    if (output.type != state.type) {
      return cpu::wrong_output_type(index, name_of(output.type), name_of(state.type));
    }
    if (!cpu::is_piece_shape(state.cut, state.shape, index, output.shape)) {
      return cpu::wrong_output_shape(state.cut, state.shape, index, output.shape);
    }
    places[index] = output.data;
  }
  if (Status status = cpu::check_memory(state.job, input, places.span()); !status) return status;
  run_unchecked(input, places.span(), executor);
  return {};
}

void Plan::run_unchecked(const void* input, std::span<void* const> outputs,
                         Executor& executor) const {
  if (state_->type != ElementType::kString) {
    return state_->copier.run(input, outputs.data(), executor);
  }
  if (state_->job.layout.rows == 0) return;
  const std::vector<View> pieces = views(input);
  for (size_t index = 0; index < pieces.size(); ++index) {
    if (state_->cut.pieces.size(static_cast<int64_t>(index)) == 0) continue;
    const View& piece = pieces[index];
    assign_strings(static_cast<std::string*>(outputs[index]),
                   static_cast<const std::byte*>(piece.data), piece.shape, piece.strides);
  }
}

std::vector<View> Plan::views(const void* input) const {
  const Cut& cut = state_->cut;
  std::vector<int64_t> strides = state_->strides;
  const int64_t step = strides[cut.axis];
  if (!cut.keeps_axis) strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(cut.axis));
  std::vector<View> pieces;
  pieces.reserve(output_count());
  for (int64_t piece = 0; piece < cut.pieces.count(); ++piece) {
    const int64_t offset = cut.pieces.size(piece) == 0 ? 0 : cut.pieces.offset(piece) * step;
    pieces.push_back({static_cast<const std::byte*>(input) + offset, state_->type,
                      cut.piece_shape(state_->shape, piece), strides});
  }
  return pieces;
}

Result<std::vector<Tensor>> split(const Split& op, const Input& input, Executor& executor) {
  return plan_and_run(op, input, executor);
}

Result<std::vector<Tensor>> split_to_sequence(const SplitToSequence& op, const Input& input,
                                              Executor& executor) {
  return plan_and_run(op, input, executor);
}

}  // namespace cleave
