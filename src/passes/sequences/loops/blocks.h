// A scan output needs one shape for all trips, and a carried tensor is copied on each. So pieces of
// differing sizes are appended to a carried *buffer*, and leave it in *blocks* of one size.
#pragma once

#include "emit/loop_builder.h"

namespace cleave::sequences {

/// Whether the shape is a constant, and such a tensor takes no more than `bytes`.
bool fits_in(facts::Dims& dims, ElementType type, std::span<const facts::Dim> shape, int64_t bytes);

/// Whether the engine that would run a loop can run it with blocks.
bool can_use_blocks(const Target& target);

/// Appends a flat tensor to a new buffer on each trip. The result is usable once the loop is
/// finished. Strings cannot be buffered.
ir::Value* append_to_buffer(emit::LoopBuilder& loop, ir::Value* flat);

/// The pass that drains the buffers. It follows the walk, so that those which nothing reads are
/// gone.
bool drain_buffers(emit::Workspace& workspace);

}  // namespace cleave::sequences
