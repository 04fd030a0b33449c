// cleave._webgpu: the back end of device="webgpu".
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

#include "cleave/webgpu.h"
#include "gil.h"
#include "webgpu_entry.h"

namespace cleave::python {
namespace {

// Guarded by the GIL. A device is never released at exit or after a fork, when the driver's threads
// may be gone.
webgpu::Device* shared_device = nullptr;
pid_t opened_by = 0;

Status run(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes, const void* input,
           std::span<void* const> outputs) {
  if (shared_device == nullptr || opened_by != getpid()) {
    Result<webgpu::Device> opened = webgpu::Device::open();
    if (!opened) return opened.error();
    shared_device = new webgpu::Device(*std::move(opened));
    opened_by = getpid();
  }
  const webgpu::Device device = *shared_device;
  const Status status = [&] {
    const ReleasedGil released;
    return device.run(cut, shape, element_bytes, input, outputs);
  }();
  if (status) return status;
  // A failed allocation can lose the device too, without saying so.
  const std::string& code = status.error().code;
  if (code == "webgpu.device-lost" || code == "webgpu.out-of-memory") {
    delete std::exchange(shared_device, nullptr);
  }
  return status;
}

}  // namespace
}  // namespace cleave::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_webgpu, module) {
  cleave::python::WebGpuRun* const run = cleave::python::run;
  module.attr(cleave::python::kWebGpuRun) = nanobind::capsule(reinterpret_cast<void*>(run));
}
