#pragma once

#include <filesystem>
#include <stdexcept>

namespace cleave::os {

/// Says in the system's words why a library or one of its functions was not found.
struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A function of a shared library, which stays loaded for good. A path without a folder is looked
/// for among the system's libraries. Throws LoadError.
void* load_function(const std::filesystem::path& library, const char* name);

}  // namespace cleave::os
