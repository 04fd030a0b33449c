#include "webgpu/round_trip.h"

#include <wgpu.h>

#include <cstring>

#include "webgpu/bound_program.h"

namespace cleave::webgpu {
namespace {

constexpr uint64_t kMaxKeptBytes = uint64_t{256} << 20U;

uint64_t size_of(const Owned<WGPUBuffer>& buffer) {
  return buffer ? wgpuBufferGetSize(buffer.get()) : 0;
}

void grow(const Context& context, Owned<WGPUBuffer>& buffer, uint64_t bytes,
          WGPUBufferUsage usage) {
  if (size_of(buffer) >= bytes) return;
  buffer.reset();
  buffer = context.create_buffer(bytes, usage);
}

/// Waits for the submitted work, and maps the start of a buffer.
Status map(Context& context, WGPUBuffer buffer, WGPUMapMode mode, uint64_t bytes) {
  Status mapped = device_lost("a buffer was never mapped");
  const auto receive = [](WGPUMapAsyncStatus status, WGPUStringView message, void* result, void*) {
    *static_cast<Status*>(result) =
        status == WGPUMapAsyncStatus_Success ? Status{} : device_lost(string_of(message));
  };
  const Status waited = context.watch([&] {
    wgpuBufferMapAsync(
        buffer, mode, 0, bytes,
        {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = &mapped});
    wgpuDevicePoll(context.device(), /*wait=*/true, nullptr);
  });
  return waited ? mapped : waited;
}

Status fill(Context& context, WGPUBuffer buffer, uint64_t bytes, std::span<const std::byte> data) {
  if (Status mapped = map(context, buffer, WGPUMapMode_Write, bytes); !mapped) return mapped;
  std::memcpy(wgpuBufferGetMappedRange(buffer, 0, bytes), data.data(), data.size());
  return context.watch([&] { wgpuBufferUnmap(buffer); });
}

/// Submits the commands, unless WebGPU finds fault with them.
Status submit(Context& context, const std::function<void(WGPUCommandEncoder)>& encode) {
  Owned<WGPUCommandBuffer> commands;
  Status recorded = context.watch([&] {
    const auto encoder = own(wgpuDeviceCreateCommandEncoder(context.device(), nullptr));
    encode(encoder.get());
    commands = own(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  });
  if (!recorded) return recorded;
  WGPUCommandBuffer handle = commands.get();
  wgpuQueueSubmit(context.queue(), 1, &handle);
  return {};
}

/// Copies the pieces out of the buffers that they were downloaded to, or none of them.
Status read(Context& context, const Program& program, std::span<const Owned<WGPUBuffer>> downloads,
            std::span<void* const> outputs) {
  std::vector<const std::byte*> contents(downloads.size());
  for (size_t index = 1; index < downloads.size(); ++index) {
    WGPUBuffer buffer = downloads[index].get();
    const uint64_t bytes = program.buffers[index].bytes;
    if (Status mapped = map(context, buffer, WGPUMapMode_Read, bytes); !mapped) return mapped;
    contents[index] =
        static_cast<const std::byte*>(wgpuBufferGetConstMappedRange(buffer, 0, bytes));
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    const auto [buffer, offset, bytes] = program.pieces[index];
    if (bytes > 0) std::memcpy(outputs[index], contents[buffer] + offset, bytes);
  }
  for (const Owned<WGPUBuffer>& buffer : downloads.subspan(1)) wgpuBufferUnmap(buffer.get());
  return {};
}

}  // namespace

Status RoundTrip::run(const std::shared_ptr<Context>& context, const Program& program,
                      std::span<const std::byte> input, std::span<void* const> outputs) {
  const std::lock_guard lock(running_);
  Status status = transfer(context, program, input, outputs);
  // A failure can leave buffers invalid or mapped.
  if (!status || kept_bytes() > kMaxKeptBytes) {
    upload_.reset();
    storage_.clear();
    download_.clear();
  }
  return status;
}

Status RoundTrip::transfer(const std::shared_ptr<Context>& context, const Program& program,
                           std::span<const std::byte> input, std::span<void* const> outputs) {
  const size_t count = program.pieces.back().buffer + 1;
  const uint64_t input_bytes = program.buffers.front().bytes;
  storage_.resize(count);
  download_.resize(count);
  std::vector<WGPUBuffer> given;
  Status status = context->watch([&] {
    grow(*context, upload_, input_bytes, WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc);
    for (size_t index = 0; index < count; ++index) {
      const auto [bytes, usage] = program.buffers[index];
      grow(*context, storage_[index], bytes, usage);
      given.push_back(storage_[index].get());
      if (index == 0) continue;
      grow(*context, download_[index], bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    }
  });
  if (status) status = fill(*context, upload_.get(), input_bytes, input);
  if (!status) return status;

  const Result<BoundProgram> bound = bind_program(context, program, given);
  if (!bound) return bound.error();
  status = submit(*context, [&](WGPUCommandEncoder encoder) {
    wgpuCommandEncoderCopyBufferToBuffer(encoder, upload_.get(), 0, given.front(), 0, input_bytes);
    bound->encode(encoder);
    for (size_t index = 1; index < count; ++index) {
      wgpuCommandEncoderCopyBufferToBuffer(encoder, given[index], 0, download_[index].get(), 0,
                                           program.buffers[index].bytes);
    }
  });
  return status ? read(*context, program, download_, outputs) : status;
}

uint64_t RoundTrip::kept_bytes() const {
  uint64_t bytes = size_of(upload_);
  for (const Owned<WGPUBuffer>& buffer : storage_) bytes += size_of(buffer);
  for (const Owned<WGPUBuffer>& buffer : download_) bytes += size_of(buffer);
  return bytes;
}

}  // namespace cleave::webgpu
