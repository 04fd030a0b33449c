#include "webgpu_hook.h"

#include <fmt/format.h>

#include "error.h"
#include "webgpu_entry.h"

namespace cleave::python {
namespace {

WebGpuRun* import_back_end() {
  try {
    const auto entry = nb::module_::import_("cleave._webgpu").attr(kWebGpuRun);
    return reinterpret_cast<WebGpuRun*>(nb::cast<nb::capsule>(entry).data());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    raise({"webgpu.unavailable",
           fmt::format("the WebGPU back end does not load: {}", nb::str(error.value()).c_str()),
           "it needs wgpu-native, both when Cleave is built and when it runs",
           "install wgpu-native as docs/webgpu.md says and build again, or use device='cpu'"});
  }
}

}  // namespace

void copy_on_webgpu(const Request& request, std::span<void* const> places) {
  if (request.input.holds_references()) {
    raise({"webgpu.element-type",
           fmt::format("the input holds {} values", request.input.type_name()),
           "they refer to memory that a device cannot reach", "use device='cpu'"});
  }
  WebGpuRun* const run = import_back_end();
  const Array dense =
      Array::adopt(reinterpret_cast<PyObject*>(PyArray_GETCONTIGUOUS(request.input.get())));
  unwrap(run(request.cut, dense.shape(), dense.source().element_bytes, dense.data(), places));
}

}  // namespace cleave::python
