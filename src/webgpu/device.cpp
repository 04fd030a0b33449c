#include <unordered_map>

#include "cleave/webgpu.h"
#include "split/layout.h"
#include "webgpu/bound_program.h"
#include "webgpu/context.h"
#include "webgpu/placement.h"
#include "webgpu/round_trip.h"

namespace cleave::webgpu {
namespace {

Limits limits_of(WGPUDevice device) {
  WGPULimits limits{};
  wgpuDeviceGetLimits(device, &limits);
  return {limits.maxBufferSize, limits.maxStorageBufferBindingSize,
          limits.minStorageBufferOffsetAlignment, limits.maxStorageBuffersPerShaderStage,
          limits.maxComputeWorkgroupsPerDimension};
}

BufferInfo info_of(WGPUBuffer buffer) {
  return {wgpuBufferGetSize(buffer), static_cast<uint32_t>(wgpuBufferGetUsage(buffer))};
}

/// Describes the caller's memory, and lists its buffers in `given` as the planner numbers them.
Placement placement_of(Slice input, std::span<const Slice> outputs,
                       std::vector<WGPUBuffer>& given) {
  Placement placement{.input = info_of(input.buffer), .input_offset = input.offset};
  std::unordered_map<WGPUBuffer, int32_t> numbers{{nullptr, Place::kNowhere}, {input.buffer, 0}};
  given = {input.buffer};
  for (const Slice& output : outputs) {
    const auto [entry, is_new] = numbers.try_emplace(output.buffer, given.size());
    if (is_new) {
      given.push_back(output.buffer);
      placement.outputs.push_back(info_of(output.buffer));
    }
    placement.pieces.push_back({entry->second, output.offset});
  }
  return placement;
}

}  // namespace

void Job::encode(WGPUCommandEncoder encoder) const { bound_->encode(encoder); }

std::span<const Slice> Job::pieces() const { return bound_->pieces; }

Device::Device(std::shared_ptr<Context> context)
    : context_(std::move(context)),
      round_trip_(std::make_shared<RoundTrip>()),
      limits_(limits_of(context_->device())) {}

Result<Device> Device::open() {
  Result<std::shared_ptr<Context>> context = Context::open();
  if (!context) return context.error();
  return Device(*std::move(context));
}

Device Device::adopt(WGPUDevice device) { return Device(Context::adopt(device)); }

WGPUDevice Device::handle() const { return context_->device(); }

const std::string& Device::adapter_name() const { return context_->adapter_name(); }

Device Device::with_limits(const Limits& limits) const {
  Device device = *this;
  device.limits_ = limits;
  return device;
}

Result<Job> Device::prepare(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                            Slice input, std::span<const Slice> outputs) const {
  if (input.buffer == nullptr) {
    return Diagnostic{"webgpu.no-such-buffer", "the input's buffer is null",
                      "even an empty tensor needs a buffer", "pass the buffer that holds it"};
  }
  std::vector<WGPUBuffer> given;
  const Result<Program> program =
      plan(cut, shape, element_bytes, limits_, placement_of(input, outputs, given));
  if (!program) return program.error();
  Result<BoundProgram> bound = bind_program(context_, *program, given);
  if (!bound) return bound.error();
  return Job(std::make_shared<const BoundProgram>(*std::move(bound)));
}

Status Device::run(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                   const void* input, std::span<void* const> outputs) const {
  if (Status status = check_output_count(outputs.size(), cut.pieces); !status) return status;
  const Result<Program> program = plan(cut, shape, element_bytes, limits_, {.bindable = false});
  if (!program) return program.error();
  const size_t input_bytes = layout_of(cut, shape, element_bytes)->total_bytes();
  if (input_bytes == 0) return {};
  return round_trip_->run(context_, *program, {static_cast<const std::byte*>(input), input_bytes},
                          outputs);
}

}  // namespace cleave::webgpu
