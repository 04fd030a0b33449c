#pragma once

#include <span>

#include "outputs.h"

namespace cleave::python {

/// Fills the outputs on a WebGPU device. Imports cleave._webgpu when first called.
void copy_on_webgpu(const Request& request, std::span<void* const> places);

}  // namespace cleave::python
