#pragma once

#include "passes/control/loop.h"

namespace cleave::sequences {

/// The node's results, from a Loop without its last trip and a copy of the body for that trip;
/// nothing unless that spares all padding and copying.
std::optional<rewrite::Replacements> as_peeled(rewrite::Walk& walk, emit::Builder& b,
                                               const control::LoopSource& source);

}  // namespace cleave::sequences
