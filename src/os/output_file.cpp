#include "os/output_file.h"

#include <fmt/format.h>

#include <random>
#include <system_error>

#include "base/refusal.h"
#include "os/file_calls.h"
#include "os/paths.h"

namespace cleave::os {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferSize = size_t{1} << 18;

[[noreturn]] void refuse_writing(const fs::path& path, std::error_condition error) {
  const bool is_full = error == std::errc::no_space_on_device || error == std::errc::file_too_large;
  throw Refusal({"file.unwritable", "the file cannot be written", error.message(),
                 is_full ? "free some space, or write to another disk"
                         : "name a file in a folder that exists and that you may write to",
                 path.string()});
}

/// A mark outlasts another program's writes, so it says what it was set for.
std::string signature_of(const FileVersion& file) {
  return fmt::format("{} bytes at {}.{:09}", file.size, file.modified_ns / calls::kSecond,
                     file.modified_ns % calls::kSecond);
}

}  // namespace

bool is_signed(const fs::path& path) {
  const std::optional<FileVersion> file = calls::version_at(path);
  return file && calls::has_mark(path, signature_of(*file));
}

OutputFile::OutputFile(const fs::path& path, fs::perms allowed) : path_(path) {
  if (is_stream(path)) {
    descriptor_ = calls::open_stream(path);
    if (!descriptor_) refuse_writing(path_, calls::last_error());
    return;
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) refuse_writing(path_, std::errc::is_a_directory);
  if (error == std::errc::filename_too_long) refuse_writing(path_, std::errc::filename_too_long);
  const fs::path folder = absolute_path(path).parent_path();
  temporary_ = folder / fmt::format(".cleave-{:08x}.tmp", std::random_device()());
  const fs::perms permissions = fs::exists(status) ? status.permissions() & fs::perms::all
                                                   : (allowed & fs::perms{0066}) | fs::perms{0600};
  // A file without a name leaves nothing behind after a kill.
  descriptor_ = calls::create_unnamed(folder, permissions);
  if (!descriptor_) {
    descriptor_ = calls::create(temporary_, permissions);
    if (!descriptor_) refuse_writing(path_, calls::last_error());
    is_named_ = true;
  }
  if (fs::exists(status)) calls::copy_permissions(path, descriptor_);
}

OutputFile::~OutputFile() {
  std::error_code stays;
  if (is_named_) fs::remove(temporary_, stays);
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferSize) flush();
  if (bytes.size() > kBufferSize) {
    write_through(bytes);
  } else {
    buffer_ += bytes;
  }
}

void OutputFile::sync() {
  flush();
  if (!temporary_.empty() && !calls::sync(descriptor_)) refuse_writing(path_, calls::last_error());
}

void OutputFile::sign() {
  if (const auto file = calls::version_of(descriptor_)) {
    calls::set_mark(descriptor_, signature_of(*file));
  }
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  is_named_ = is_named_ || calls::give_name(descriptor_, temporary_);
  if (!is_named_) refuse_writing(path_, calls::last_error());
  descriptor_ = Descriptor();
  if (!calls::replace(temporary_, path_)) refuse_writing(path_, calls::last_error());
  is_named_ = false;
}

void OutputFile::commit_all(std::span<OutputFile* const> files) {
  if (files.empty()) return;
  OutputFile& file = *files.front();
  if (files.size() == 1 || file.temporary_.empty()) {
    file.commit();
    commit_all(files.subspan(1));
    return;
  }
  const fs::path earlier = fs::path(file.temporary_) += ".old";
  std::error_code error;
  const bool is_new = !fs::exists(fs::symlink_status(file.path_, error));
  if (!is_new) fs::create_hard_link(file.path_, earlier, error);
  const bool is_kept = !is_new && !error;
  try {
    file.commit();
    commit_all(files.subspan(1));
  } catch (const Refusal&) {
    if (is_kept) calls::replace(earlier, file.path_);
    if (is_new) fs::remove(file.path_, error);
    // Renaming one link of a file to another leaves both.
    if (is_kept) fs::remove(earlier, error);
    throw;
  }
  if (is_kept) fs::remove(earlier, error);
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const int64_t written = calls::write(descriptor_, bytes);
    if (written < 0) refuse_writing(path_, calls::last_error());
    bytes.remove_prefix(static_cast<size_t>(written));
    if (!bytes.empty() && while_waiting_) while_waiting_();
  }
  // The disk starts on these bytes while the next are copied, instead of all at once in `sync`.
  if (!temporary_.empty()) calls::start_sync(descriptor_);
}

}  // namespace cleave::os
