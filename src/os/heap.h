#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace cleave::os {

/// Gives the heap's free pages back to the system. Only glibc needs telling: it keeps every page
/// that lies below a block in use.
inline void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace cleave::os
