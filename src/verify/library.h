#pragma once

#include <filesystem>

namespace cleave::verification {

/// What to load for onnxruntime. `hint` is the library or its folder. With no hint, the
/// Python beside this program or else on the PATH is asked for its package; failing that, the
/// system's library is named.
std::filesystem::path find_onnxruntime(const std::filesystem::path& hint);

}  // namespace cleave::verification
