// How cleave._kernels reaches cleave._webgpu. They are separate modules so that the first loads
// without wgpu-native; it converts the arguments for both.
#pragma once

#include <cstdint>
#include <span>

#include "cleave/pieces.h"
#include "cleave/result.h"

namespace cleave::python {

/// As webgpu::Device::run, on a device that the module keeps. Call it with the GIL held.
using WebGpuRun = Status(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                         const void* input, std::span<void* const> outputs);

/// The attribute of cleave._webgpu that holds the function, as a capsule.
inline constexpr const char* kWebGpuRun = "run";

}  // namespace cleave::python
