#pragma once

#include "facts/dims.h"

namespace cleave::facts {

/// Whether a <= b is proved. Unlike Dims::less, it draws on the limits of symbols, and on what min,
/// max and division do.
bool is_at_most(Dims& dims, Dim a, Dim b);

}  // namespace cleave::facts
