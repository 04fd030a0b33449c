#include "os/library.h"

#include "os/windows/handles.h"

namespace cleave::os {

std::string library_file(const std::string& name, int /*version*/) { return name + ".dll"; }

void* load_function(const std::filesystem::path& library, const char* name) {
  // Unlike the default search, this one leaves out the working directory.
  const DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                       (library.has_root_directory() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
  const HMODULE loaded =
      LoadLibraryExW(std::filesystem::path(library).make_preferred().c_str(), nullptr, places);
  const FARPROC function = loaded ? GetProcAddress(loaded, name) : nullptr;
  if (function) return reinterpret_cast<void*>(function);
  const std::error_code error = windows::last_code();
  throw LoadError(library.string() + ": " + error.message());
}

}  // namespace cleave::os
