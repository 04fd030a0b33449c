#pragma once

#include <cstdio>
#include <filesystem>

namespace cleave::os {

bool is_terminal(std::FILE* stream);

/// Whether the path leads to the file or pipe that standard output writes to.
bool is_standard_output(const std::filesystem::path& path);

}  // namespace cleave::os
