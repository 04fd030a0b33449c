#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "cleave/result.h"
#include "cleave/webgpu_program.h"
#include "webgpu/handle.h"

namespace cleave::webgpu {

struct Pipeline {
  Owned<WGPUComputePipeline> handle;
  Owned<WGPUBindGroupLayout> layout;
};

/// What the copies of a Device share.
///
/// wgpu-native runs the callbacks of requests and error scopes before it returns, which this code
/// relies on. It aborts the process when given an invalid command buffer to submit, so nothing is
/// submitted until `watch` has passed the calls that made it.
class Context {
 public:
  static Result<std::shared_ptr<Context>> open();
  static std::shared_ptr<Context> adopt(WGPUDevice device);

  WGPUDevice device() const { return device_.get(); }
  WGPUQueue queue() const { return queue_.get(); }
  const std::string& adapter_name() const { return adapter_name_; }

  /// Makes the calls, one thread at a time, and returns the first failure that WebGPU reports.
  Status watch(const std::function<void()>& calls);

  // Call these inside `watch`.
  std::shared_ptr<const Pipeline> pipeline(Shader shader);
  Owned<WGPUBuffer> create_buffer(uint64_t bytes, WGPUBufferUsage usage) const;

 private:
  void hold(WGPUDevice device);
  void report(Diagnostic failure);

  std::mutex watching_;
  std::map<Shader, std::shared_ptr<const Pipeline>> pipelines_;
  std::mutex reporting_;
  Status reported_;  ///< What the callbacks of a device opened here were told.
  std::string adapter_name_;
  // Last, so that the callbacks of the device do not outlive what they use.
  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
};

Diagnostic device_lost(const std::string& message);

}  // namespace cleave::webgpu
