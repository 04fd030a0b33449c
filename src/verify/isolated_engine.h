#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "cleave/engine.h"
#include "os/process.h"

namespace cleave::verification {

/// An engine that `make` builds in a child process. A crash, or a load that outlasts `patience`, is
/// a failure like any other, and the next load starts a new process. Passes on a Refusal of `make`.
std::unique_ptr<Engine> isolate(std::function<std::unique_ptr<Engine>()> make,
                                std::chrono::seconds patience, os::WhileWaiting while_waiting);

}  // namespace cleave::verification
