#include <cstddef>
#include <vector>

#include "os/file_calls.h"
#include "os/paths.h"
#include "os/windows/handles.h"

namespace cleave::os {
namespace {

namespace fs = std::filesystem;

using windows::handle_of;
using windows::one_call_of;

constexpr DWORD kIsFolder = 336;  // ERROR_DIRECTORY_NOT_SUPPORTED, which MinGW lacks.

/// Others may read, write, rename and remove the file meanwhile, as they may elsewhere.
Descriptor open(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  constexpr DWORD kShared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return windows::own(
      CreateFileW(path.c_str(), access, kShared, nullptr, disposition, flags, nullptr));
}

/// Works for a folder too.
Descriptor open_to_inspect(const fs::path& path) {
  return open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

/// Empty after a failure.
fs::path path_of(const Descriptor& file) {
  std::wstring text(GetFinalPathNameByHandleW(handle_of(file), nullptr, 0, 0), L'\0');
  if (text.empty()) return {};
  text.resize(GetFinalPathNameByHandleW(handle_of(file), text.data(), one_call_of(text.size()), 0));
  if (text.starts_with(LR"(\\?\UNC\)")) return text.replace(0, 8, LR"(\\)");
  return text.starts_with(LR"(\\?\)") ? text.substr(4) : text;
}

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32U | low; }

/// Windows counts tenths of a microsecond from 1601.
int64_t nanoseconds(int64_t ticks) {
  constexpr int64_t kTicksTo1970 = 116'444'736'000'000'000;
  constexpr int64_t kLatest = INT64_MAX / 100 - calls::kSecond;
  return std::clamp(ticks - kTicksTo1970, -kLatest, kLatest) * 100;
}

int64_t read_from(const Descriptor& file, std::span<char> block, OVERLAPPED* place) {
  DWORD count = 0;
  if (ReadFile(handle_of(file), block.data(), one_call_of(block.size()), &count, place)) {
    return count;
  }
  return GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE ? 0 : -1;
}

/// The one rename that is atomic even if `to` is open. It takes NTFS.
bool rename_as_posix(const fs::path& from, const fs::path& to) {
  constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceWithPosixSemantics = 3;
  const std::wstring name = absolute_path(to).native();
  std::vector<FILE_RENAME_INFO> room(2 + name.size() * sizeof(wchar_t) / sizeof(FILE_RENAME_INFO));
  FILE_RENAME_INFO& request = room.front();
  // The flags share their place with this older field, which is all that some headers declare.
  request.ReplaceIfExists = kReplaceWithPosixSemantics;
  request.FileNameLength = one_call_of(name.size() * sizeof(wchar_t));
  std::copy_n(reinterpret_cast<const char*>(name.data()), request.FileNameLength,
              reinterpret_cast<char*>(room.data()) + offsetof(FILE_RENAME_INFO, FileName));
  const Descriptor file = open(from, DELETE);
  return file && SetFileInformationByHandle(handle_of(file), kFileRenameInfoEx, &request,
                                            one_call_of(room.size() * sizeof(request)));
}

/// An alternate data stream.
fs::path mark_of(fs::path file) { return (file += ':') += calls::kMarkName; }

}  // namespace

Descriptor::~Descriptor() {
  const DWORD error = GetLastError();
  if (*this) CloseHandle(handle_of(*this));
  SetLastError(error);
}

fs::path real_path(const fs::path& path, std::error_code& error) {
  const Descriptor file = open_to_inspect(path);
  fs::path real = file ? path_of(file) : fs::path();
  error = real.empty() ? windows::last_code() : std::error_code();
  return real;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = real_path(path, error);
  if (error) throw fs::filesystem_error("the path leads nowhere", path, error);
  return real;
}

fs::path absolute_path(const fs::path& path) {
  std::wstring text(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  text.resize(GetFullPathNameW(path.c_str(), one_call_of(text.size()), text.data(), nullptr));
  return text;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  if (is_stream(a) || is_stream(b)) return false;  // To open a pipe would use it up.
  const std::optional<FileVersion> first = calls::version_at(a);
  const std::optional<FileVersion> second = calls::version_at(b);
  return first && second && first->device == second->device && first->inode == second->inode;
}

bool names_descriptor(const fs::path& /*path*/) { return false; }

/// In full, NUL and CON start as a named pipe does.
bool is_stream(const fs::path& path) {
  const std::wstring text = absolute_path(path).native();
  return text.starts_with(LR"(\\.\)") && text.find(L':') == std::wstring::npos;
}

namespace calls {

std::error_condition last_error() {
  if (GetLastError() == kIsFolder) return std::errc::is_a_directory;
  return windows::last_code().default_error_condition();
}

std::optional<FileVersion> version_of(const Descriptor& file) {
  FileVersion version{.permissions = fs::perms::all};
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK) return version;
  BY_HANDLE_FILE_INFORMATION facts{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(handle_of(file), &facts) ||
      !GetFileInformationByHandleEx(handle_of(file), FileBasicInfo, &times, sizeof(times))) {
    return std::nullopt;
  }
  version.device = facts.dwVolumeSerialNumber;
  version.inode = joined(facts.nFileIndexHigh, facts.nFileIndexLow);
  version.size = joined(facts.nFileSizeHigh, facts.nFileSizeLow);
  version.modified_ns = nanoseconds(times.LastWriteTime.QuadPart);
  version.touched_ns = nanoseconds(times.ChangeTime.QuadPart);
  version.links = facts.nNumberOfLinks;
  version.is_regular = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
  return version;
}

std::optional<FileVersion> version_at(const Path& path) {
  const Descriptor file = open_to_inspect(path);
  return file ? version_of(file) : std::nullopt;
}

int64_t file_clock_ns() {
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  return nanoseconds(static_cast<int64_t>(joined(now.dwHighDateTime, now.dwLowDateTime)));
}

Descriptor open_to_read(const Path& path, bool /*waits*/) {
  Descriptor file = open(path, GENERIC_READ);
  if (!file && GetLastError() == ERROR_ACCESS_DENIED) {
    std::error_code absent;
    SetLastError(fs::is_directory(path, absent) ? kIsFolder : ERROR_ACCESS_DENIED);
  }
  return file;
}

int64_t read(const Descriptor& file, std::span<char> block) {
  return read_from(file, block, nullptr);
}

int64_t read_at(const Descriptor& file, uint64_t offset, std::span<char> block) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return read_from(file, block, &place);
}

Descriptor open_stream(const Path& path) { return open(path, GENERIC_WRITE); }

Descriptor create_unnamed(const Path& /*folder*/, fs::perms /*permissions*/) {
  return Descriptor();
}

bool give_name(const Descriptor& /*file*/, const Path& /*path*/) { return false; }

/// A new file takes its access list from its folder.
Descriptor create(const Path& path, fs::perms /*permissions*/) {
  return open(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW);
}

void copy_permissions(const Path& from, const Descriptor& to) {
  // Such a file will not be replaced, and its list could keep the new one from being removed.
  if (GetFileAttributesW(from.c_str()) & FILE_ATTRIBUTE_READONLY) return;
  DWORD size = 0;
  GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> security(size);
  if (GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, security.data(), size, &size)) {
    SetFileSecurityW(path_of(to).c_str(), DACL_SECURITY_INFORMATION, security.data());
  }
}

int64_t write(const Descriptor& file, std::string_view bytes) {
  DWORD count = 0;
  if (!WriteFile(handle_of(file), bytes.data(), one_call_of(bytes.size()), &count, nullptr)) {
    return -1;
  }
  return count;
}

void start_sync(const Descriptor& /*file*/) {}

bool sync(const Descriptor& file) { return FlushFileBuffers(handle_of(file)); }

/// Outside NTFS only ReplaceFile takes the place of an open file, and it renames twice.
bool replace(const Path& from, const Path& to) {
  if (rename_as_posix(from, to)) return true;
  if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING)) return true;
  if (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION) {
    return false;
  }
  // Without a backup, a failure between the two renames would lose `to`.
  const Path aside = Path(from) += ".replaced";
  const bool is_done = ReplaceFileW(to.c_str(), from.c_str(), aside.c_str(),
                                    REPLACEFILE_IGNORE_MERGE_ERRORS, nullptr, nullptr);
  const DWORD error = GetLastError();
  is_done ? DeleteFileW(aside.c_str()) : MoveFileW(aside.c_str(), to.c_str());
  SetLastError(error);
  return is_done;
}

void set_mark(const Descriptor& file, std::string_view mark) {
  DWORD features = 0;
  GetVolumeInformationByHandleW(handle_of(file), nullptr, 0, nullptr, nullptr, &features, nullptr,
                                0);
  if ((features & FILE_NAMED_STREAMS) == 0) return;
  FILETIME written{};
  if (!GetFileTime(handle_of(file), nullptr, nullptr, &written)) return;
  const Descriptor stream = open(mark_of(path_of(file)), GENERIC_WRITE, CREATE_ALWAYS);
  if (!stream) return;
  write(stream, mark);
  // Writing to a stream counts as writing to its file.
  SetFileTime(handle_of(stream), nullptr, nullptr, &written);
}

bool has_mark(const Path& path, std::string_view mark) {
  const Descriptor stream = open(mark_of(path), GENERIC_READ);
  std::string found(mark.size(), '\0');
  return stream && read(stream, found) > 0 && found == mark;
}

}  // namespace calls
}  // namespace cleave::os
