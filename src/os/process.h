// Work in a forked process, so that a crash or a hang is something to report.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cleave::os {

/// Runs `work` in a child, and gives `receive` each line of the child's standard output. Its other
/// output is dropped. If the child dies, or writes nothing for as long as `patience`, says so in
/// words that can follow its name.
std::optional<std::string> run_in_child(const std::function<void()>& work,
                                        const std::function<void(const std::string&)>& receive,
                                        std::chrono::seconds patience);

/// For the child: sends a line to `receive`.
void send_line(const std::string& line);

/// For the child: turns it into the program, which is looked for on the PATH unless it has a
/// folder. Returns only if that fails.
void become(const std::filesystem::path& program, std::vector<std::string> arguments);

/// Sets an environment variable of this process.
void set_variable(const char* name, const char* value);

/// The file of the program that is running.
std::filesystem::path own_program();

}  // namespace cleave::os
