// What each system provides for InputFile and OutputFile. After a failure, `last_error` says why.
#pragma once

#include <optional>
#include <span>
#include <system_error>

#include "os/input_file.h"

namespace cleave::os::calls {

using Path = std::filesystem::path;

constexpr int64_t kSecond = 1'000'000'000;

std::error_condition last_error();

std::optional<FileVersion> version_of(const Descriptor& file);
std::optional<FileVersion> version_at(const Path& path);
/// The time that a file would get if it were written now.
int64_t file_clock_ns();

/// Opening a named pipe waits for its writer only if `waits`.
Descriptor open_to_read(const Path& path, bool waits);
/// These give the number of bytes: 0 at the end, and -1 for a failure.
int64_t read(const Descriptor& file, std::span<char> block);
int64_t read_at(const Descriptor& file, uint64_t offset, std::span<char> block);

Descriptor open_stream(const Path& path);
/// A file that has no name until `give_name`, where the system has such files.
Descriptor create_unnamed(const Path& folder, std::filesystem::perms permissions);
bool give_name(const Descriptor& file, const Path& path);
/// Fails if the path is taken.
Descriptor create(const Path& path, std::filesystem::perms permissions);
/// Unlike those that a file is created with, these are not narrowed by the user's mask.
void copy_permissions(const Path& from, const Descriptor& to);
/// The number of bytes written, or -1. It is 0 after a short wait for a stream that is full.
int64_t write(const Descriptor& file, std::string_view bytes);
/// Lets the disk start on what was written, and does not wait for it.
void start_sync(const Descriptor& file);
bool sync(const Descriptor& file);
/// Renames in one step, even if `to` exists and is open.
bool replace(const Path& from, const Path& to);

/// A mark is a text beside a file's contents, where the file system has room for one.
constexpr const char* kMarkName = "user.cleave.written";
void set_mark(const Descriptor& file, std::string_view mark);
bool has_mark(const Path& path, std::string_view mark);

}  // namespace cleave::os::calls
