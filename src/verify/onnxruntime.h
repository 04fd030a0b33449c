#pragma once

#include <filesystem>
#include <memory>

#include "cleave/engine.h"

namespace cleave::verification {

/// onnxruntime's CPU provider. The library is never unloaded and some models crash it, so call this
/// in a child process. Throws a Refusal if the library cannot be used.
std::unique_ptr<Engine> load_onnxruntime(const std::filesystem::path& library);

}  // namespace cleave::verification
