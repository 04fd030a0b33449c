// A scan output needs one shape for all trips, and a carried tensor is copied on each. So pieces of
// differing sizes are appended to a carried *buffer*, and leave it in *blocks* of one size.
#pragma once

#include "emit/loop_builder.h"

namespace cleave::sequences {

/// Whether the engine that would run a loop can run it with blocks.
bool can_use_blocks(const Target& target);

/// Whether a buffer can hold rows of this shape. It always holds scalars.
bool is_buffer_row(facts::Dims& dims, ElementType type, std::span<const facts::Dim> shape);

/// Appends such rows to a new buffer on each trip. The result is usable once the loop is finished.
/// Strings cannot be buffered.
ir::Value* append_to_buffer(emit::LoopBuilder& loop, ir::Value* rows);

/// The pass that drains the buffers. It follows the walk, so that those which nothing reads are
/// gone.
bool drain_buffers(emit::Workspace& workspace);

}  // namespace cleave::sequences
