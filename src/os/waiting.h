#pragma once

#include <functional>

namespace cleave::os {

/// Called several times a second during a wait. It may throw to end the wait.
using WhileWaiting = std::function<void()>;

constexpr int kMillisecondsBetweenCalls = 50;

}  // namespace cleave::os
