#include "webgpu/bound_program.h"

#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

static_assert(kCopySource == WGPUBufferUsage_CopySrc && kStorage == WGPUBufferUsage_Storage &&
              kCopyDestination == WGPUBufferUsage_CopyDst);

void add_buffers(BoundProgram& bound, const Program& program, std::span<const WGPUBuffer> given) {
  for (WGPUBuffer buffer : given) {
    wgpuBufferAddRef(buffer);
    bound.buffers.push_back(own(buffer));
  }
  for (const BufferInfo& wanted : std::span(program.buffers).subspan(given.size())) {
    bound.buffers.push_back(bound.context->create_buffer(wanted.bytes, wanted.usage));
  }
  if (const auto tiles = std::as_bytes(std::span(program.tiles)); !tiles.empty()) {
    wgpuQueueWriteBuffer(bound.context->queue(), bound.buffers.back().get(), 0, tiles.data(),
                         tiles.size());
  }
}

void add_step(BoundProgram& bound, const Dispatch& dispatch) {
  std::vector<WGPUBindGroupEntry> entries;
  entries.reserve(dispatch.bindings.size());
  for (const Range& range : dispatch.bindings) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .buffer = bound.buffers[range.buffer].get(),
                       .offset = range.offset,
                       .size = range.bytes});
  }
  const std::shared_ptr<const Pipeline> pipeline = bound.context->pipeline(dispatch.shader);
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipeline->layout.get(), .entryCount = entries.size(), .entries = entries.data()};
  bound.steps.push_back({pipeline,
                         own(wgpuDeviceCreateBindGroup(bound.context->device(), &descriptor)),
                         dispatch.workgroups});
}

/// A copy from or to a destroyed buffer is only refused when submitted, and then by an abort.
/// Binding the buffer gets the same refusal now.
void probe(const Context& context, WGPUBuffer buffer) {
  const WGPUBindGroupLayoutEntry slot{.visibility = WGPUShaderStage_Compute,
                                      .buffer = {.type = WGPUBufferBindingType_ReadOnlyStorage}};
  const WGPUBindGroupLayoutDescriptor slots{.entryCount = 1, .entries = &slot};
  const auto layout = own(wgpuDeviceCreateBindGroupLayout(context.device(), &slots));
  const WGPUBindGroupEntry entry{.buffer = buffer, .size = kWordBytes};
  const WGPUBindGroupDescriptor group{.layout = layout.get(), .entryCount = 1, .entries = &entry};
  wgpuBindGroupRelease(wgpuDeviceCreateBindGroup(context.device(), &group));
}

}  // namespace

void BoundProgram::encode(WGPUCommandEncoder encoder) const {
  for (const auto& [source_offset, to] : copies) {
    wgpuCommandEncoderCopyBufferToBuffer(encoder, buffers.front().get(), source_offset,
                                         buffers[to.buffer].get(), to.offset, to.bytes);
  }
  if (steps.empty()) return;
  const auto pass = own(wgpuCommandEncoderBeginComputePass(encoder, nullptr));
  for (const Step& step : steps) {
    wgpuComputePassEncoderSetPipeline(pass.get(), step.pipeline->handle.get());
    wgpuComputePassEncoderSetBindGroup(pass.get(), 0, step.group.get(), 0, nullptr);
    wgpuComputePassEncoderDispatchWorkgroups(pass.get(), step.workgroups, 1, 1);
  }
  wgpuComputePassEncoderEnd(pass.get());
}

Result<BoundProgram> bind_program(const std::shared_ptr<Context>& context, const Program& program,
                                  std::span<const WGPUBuffer> given) {
  BoundProgram bound{.context = context, .copies = program.copies};
  const Status made = context->watch([&] {
    add_buffers(bound, program, given);
    for (const Dispatch& dispatch : program.dispatches) add_step(bound, dispatch);
    if (program.copies.empty()) return;
    probe(*context, bound.buffers.front().get());
    for (const Copy& copy : program.copies) {
      probe(*context, bound.buffers[copy.destination.buffer].get());
    }
  });
  if (!made) return made.error();
  bound.pieces.reserve(program.pieces.size());
  for (const Range& piece : program.pieces) {
    const bool wanted = piece.buffer != Place::kNowhere;
    bound.pieces.push_back({wanted ? bound.buffers[piece.buffer].get() : nullptr, piece.offset});
  }
  return bound;
}

}  // namespace cleave::webgpu
