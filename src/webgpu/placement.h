#pragma once

#include "cleave/webgpu_program.h"
#include "split/layout.h"

namespace cleave::webgpu {

/// Checks the caller's memory and lays out the rest. The result has only `buffers` and `pieces`.
Result<Program> place(const Layout& layout, const Limits& limits, const Placement& placement);

Status check_output_count(size_t outputs, const Pieces& pieces);

/// Refuses a buffer that the device could not create. `content` says what it would hold.
Status check_buffer_size(const char* content, uint64_t bytes, const Limits& limits);

}  // namespace cleave::webgpu
