#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <algorithm>
#include <system_error>

#include "os/descriptor.h"

namespace cleave::os::windows {

inline HANDLE handle_of(const Descriptor& file) { return reinterpret_cast<HANDLE>(file.number()); }

/// Empty for either of the two values by which Windows reports a failure.
inline Descriptor own(HANDLE handle) {
  return handle ? Descriptor(reinterpret_cast<intptr_t>(handle)) : Descriptor();
}

inline Descriptor copy_of(HANDLE handle) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  return own(copy);
}

/// As much of a transfer as one call takes.
inline DWORD one_call_of(size_t size) {
  return static_cast<DWORD>(std::min<size_t>(size, 1 << 26));
}

inline std::error_code last_code() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

}  // namespace cleave::os::windows
