// cleave._webgpu: the back end of device="webgpu".
#include <nanobind/nanobind.h>

#include <mutex>
#include <utility>

#include "cleave/webgpu.h"
#include "gil.h"
#include "webgpu_entry.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

std::mutex device_mutex;  // Never waited for with the GIL held.
// Not released at exit, when the driver's threads may be gone.
webgpu::Device* shared_device = nullptr;

void close_device() { delete std::exchange(shared_device, nullptr); }

Status run(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes, const void* input,
           std::span<void* const> outputs) {
  const ReleasedGil released;
  const std::lock_guard lock(device_mutex);
  if (shared_device == nullptr) {
    Result<webgpu::Device> opened = webgpu::Device::open();
    if (!opened) return opened.error();
    shared_device = new webgpu::Device(*std::move(opened));
  }
  const Status status = shared_device->run(cut, shape, element_bytes, input, outputs);
  if (status) return status;
  // A failed allocation can lose the device too, without saying so.
  const std::string& code = status.error().code;
  if (code == "webgpu.device-lost" || code == "webgpu.out-of-memory") close_device();
  return status;
}

/// A child would inherit the driver's records of threads that it does not have, and Mesa joins
/// those at exit. So no device is open across a fork.
void close_device_around_forks() {
  const nb::object close = nb::cpp_function([] {
    const ReleasedGil released;
    device_mutex.lock();
    close_device();
  });
  const nb::object resume = nb::cpp_function([] { device_mutex.unlock(); });
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") = close,
                                                      nb::arg("after_in_parent") = resume,
                                                      nb::arg("after_in_child") = resume);
}

}  // namespace
}  // namespace cleave::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_webgpu, module) {
  cleave::python::WebGpuRun* const run = cleave::python::run;
  module.attr(cleave::python::kWebGpuRun) = nanobind::capsule(reinterpret_cast<void*>(run));
  cleave::python::close_device_around_forks();
}
