#pragma once

#include <cstdio>
#include <filesystem>

namespace cleave::os {

/// For a program to call first. The terminal then takes colours, and a write past the limit on file
/// size fails instead of ending the process.
void prepare_output();

bool is_terminal(std::FILE* stream);

/// Whether the path leads to the file or pipe that standard output writes to.
bool is_standard_output(const std::filesystem::path& path);

}  // namespace cleave::os
