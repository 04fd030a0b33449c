#pragma once

#include <chrono>
#include <filesystem>
#include <memory>

#include "cleave/engine.h"
#include "os/process.h"

namespace cleave::verification {

/// onnxruntime's `library`, in a child process that calls `be_worker`. A crash, or a load that
/// outlasts `patience`, is a failure like any other, and the next load starts a new process.
std::unique_ptr<Engine> isolate(os::Command worker, std::filesystem::path library,
                                std::chrono::seconds patience, os::WhileWaiting while_waiting);

}  // namespace cleave::verification
