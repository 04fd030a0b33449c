#include "os/library.h"

#include <dlfcn.h>

namespace cleave::os {

void* load_function(const std::filesystem::path& library, const char* name) {
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = loaded ? dlsym(loaded, name) : nullptr;
  if (!function) throw LoadError(dlerror());
  return function;
}

}  // namespace cleave::os
