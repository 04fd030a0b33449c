// Split and SplitToSequence on WebGPU, through wgpu-native. Link cleave::webgpu, and get a Cut
// from `resolve` in cleave/rules.h. docs/webgpu.md is the manual.
#pragma once

#include <webgpu.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "cleave/pieces.h"
#include "cleave/result.h"
#include "cleave/webgpu_program.h"

namespace cleave::webgpu {

class Context;
class RoundTrip;
struct BoundProgram;

/// A place in a buffer that has the Storage usage.
struct Slice {
  WGPUBuffer buffer = nullptr;
  uint64_t offset = 0;
};

/// A split that is planned, bound to its buffers and checked. It is immutable and cheap to copy,
/// and keeps the buffers alive.
class Job {
 public:
  /// Records the split, without reading anything back. As with any command, WebGPU reports a
  /// buffer destroyed since, or a lost device, when the encoder is finished or submitted.
  void encode(WGPUCommandEncoder encoder) const;

  /// Where each piece starts. A piece that is not wanted has no buffer.
  std::span<const Slice> pieces() const;

 private:
  friend class Device;
  explicit Job(std::shared_ptr<const BoundProgram> bound) : bound_(std::move(bound)) {}

  std::shared_ptr<const BoundProgram> bound_;
};

/// A WebGPU device and the pipelines compiled for it. Copies share both. Any thread may call it,
/// but error scopes belong to the whole device, so a call also catches other threads' errors.
class Device {
 public:
  /// Opens the fastest Vulkan, Metal or Direct3D adapter, with its largest buffers.
  static Result<Device> open();
  /// Uses the caller's device, and holds a reference to it.
  static Device adopt(WGPUDevice device);

  WGPUDevice handle() const;
  /// Empty for an adopted device.
  const std::string& adapter_name() const;
  const Limits& limits() const { return limits_; }
  /// The same device, planning within other limits. They must not exceed its own.
  Device with_limits(const Limits& limits) const;

  /// Prepares to split a dense tensor that is on the device. `outputs` has a place for each piece,
  /// at a multiple of 4, or a null buffer if that piece is not wanted. Without it, the pieces are
  /// packed into a new buffer at offsets that a shader can bind.
  Result<Job> prepare(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                      Slice input, std::span<const Slice> outputs = {}) const;

  /// Splits a dense tensor in host memory: uploads it, waits for the device, and fills one dense
  /// output for each piece. After a refusal the outputs are untouched. The device keeps up to
  /// 256 MiB of buffers for the next such call.
  Status run(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
             const void* input, std::span<void* const> outputs) const;

 private:
  explicit Device(std::shared_ptr<Context> context);

  std::shared_ptr<Context> context_;
  std::shared_ptr<RoundTrip> round_trip_;
  Limits limits_;
};

}  // namespace cleave::webgpu
