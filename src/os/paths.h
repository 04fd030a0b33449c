#pragma once

#include <filesystem>

namespace cleave::os {

/// As std::filesystem::canonical, which in MinGW does not follow links.
std::filesystem::path real_path(const std::filesystem::path& path);
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error);

/// As std::filesystem::absolute, which in MinGW takes a network path for one on the current drive.
std::filesystem::path absolute_path(const std::filesystem::path& path);
/// Whether both exist and are one file or folder. MinGW's std::filesystem::equivalent misses that
/// where two drive letters lead to it.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Whether the path is /dev/stdin or one of its kin: links to whatever a descriptor has open.
bool names_descriptor(const std::filesystem::path& path);
/// Whether the path is a pipe, a device or an open descriptor, which cannot be replaced.
bool is_stream(const std::filesystem::path& path);

}  // namespace cleave::os
