#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace cleave::os {

/// Says in the system's words why a library or one of its functions was not found.
struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a shared library's file is called here: "libname.so.1", "libname.1.dylib" or "name.dll".
std::string library_file(const std::string& name, int version);

/// A function of a shared library, which stays loaded for good. A path without a folder is looked
/// for among the system's libraries. Throws LoadError.
void* load_function(const std::filesystem::path& library, const char* name);

}  // namespace cleave::os
