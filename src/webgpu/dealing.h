// Routine::kDealt. An invocation loads a band of short rows as whole vectors, and shuffles them in
// registers into vectors of every piece. A band has as many rows as a vector has grains.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "webgpu/move.h"

namespace cleave::webgpu {

/// The shader, if dealing is possible and pays. `grain` divides every run.
std::optional<Shader> dealer_for(std::span<const Move> moves, uint64_t grain);

/// Its `main`, which expects one tile for each piece, in order.
std::string dealing_wgsl(Shader shader);

}  // namespace cleave::webgpu
