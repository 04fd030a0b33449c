// What an isolated engine and its worker say to each other.
//
// The worker prints kGreeting, is sent the path of onnxruntime, and replies with the engine's name
// and version. Each call is then two messages: a Call, with its session and those that have been
// released since the last one; and the model or the inputs. Each reply starts with whether it is a
// success.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::verification::protocol {

/// Raise the number whenever a message changes: a library may meet another release's program.
constexpr std::string_view kGreeting = "cleave worker 1";

enum class Call { kLoad, kLoadOptimized, kRun };

using Names = std::vector<std::string>;
using SessionId = int64_t;

}  // namespace cleave::verification::protocol
