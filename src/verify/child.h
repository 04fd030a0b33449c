// Work in a forked process, so that a crash or a hang is something to report.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace cleave::verification {

/// Runs `work` in a child, and gives `receive` each line of the child's standard output. Its other
/// output is dropped. If the child dies, or writes nothing for as long as `patience`, says so in
/// words that can follow its name.
std::optional<std::string> run_in_child(const std::function<void()>& work,
                                        const std::function<void(const std::string&)>& receive,
                                        std::chrono::seconds patience);

/// For the child: sends a line to `receive`.
void send_line(const std::string& line);

}  // namespace cleave::verification
