#include "os/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <random>
#include <system_error>

#include "base/refusal.h"

namespace cleave::os {
namespace {

constexpr size_t kBufferSize = size_t{1} << 18;
constexpr const char* kSignature = "user.cleave.written";
constexpr const char* kDescriptors = "/proc/self/fd";

[[noreturn]] void refuse_writing(const std::filesystem::path& path, int error) {
  const bool is_full = error == ENOSPC || error == EFBIG || error == EDQUOT;
  throw Refusal({"file.unwritable", "the file cannot be written",
                 std::generic_category().message(error),
                 is_full ? "free some space, or write to another disk"
                         : "name a file in a folder that exists and that you may write to",
                 path.string()});
}

/// An attribute outlasts another program's writes, so it says what it was set for.
std::string signature_of(const struct stat& status) {
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

}  // namespace

bool names_descriptor(const std::filesystem::path& path) {
  std::error_code absent;
  const auto folder =
      std::filesystem::canonical(std::filesystem::absolute(path).parent_path(), absent);
  return (folder == "/dev" || folder.native().starts_with("/proc/")) &&
         std::filesystem::is_symlink(path, absent);
}

bool is_stream(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent) || names_descriptor(path);
}

void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

bool is_signed(const std::filesystem::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return false;
  const std::string expected = signature_of(status);
  std::string found(expected.size(), '\0');
  return lgetxattr(path.c_str(), kSignature, found.data(), found.size()) > 0 && found == expected;
}

OutputFile::OutputFile(const std::filesystem::path& path, std::filesystem::perms allowed)
    : path_(path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) refuse_writing(path_, EISDIR);
  if (!exists && errno == ENAMETOOLONG) refuse_writing(path_, errno);
  if (is_stream(path)) {
    descriptor_ = Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!descriptor_) refuse_writing(path_, errno);
    return;
  }
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  temporary_ = folder / fmt::format(".cleave-{:08x}.tmp", std::random_device()());
  const mode_t mode =
      exists ? status.st_mode & 0777U : (static_cast<mode_t>(allowed) & 0066U) | 0600U;
  // A file without a name leaves nothing behind after a kill. Naming it later takes /proc.
  if (std::filesystem::exists(kDescriptors)) {
    descriptor_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
  if (!descriptor_) {
    descriptor_ =
        Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!descriptor_) refuse_writing(path_, errno);
    is_named_ = true;
  }
  if (exists) fchmod(descriptor_.number(), mode);
}

OutputFile::~OutputFile() {
  if (is_named_) unlink(temporary_.c_str());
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
  if (!temporary_.empty() && fsync(descriptor_.number()) != 0) refuse_writing(path_, errno);
}

void OutputFile::sign() {
  struct stat status{};
  if (fstat(descriptor_.number(), &status) != 0) return;
  const std::string signature = signature_of(status);
  fsetxattr(descriptor_.number(), kSignature, signature.data(), signature.size(), 0);
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  const std::string unnamed = fmt::format("{}/{}", kDescriptors, descriptor_.number());
  is_named_ = is_named_ || linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(),
                                  AT_SYMLINK_FOLLOW) == 0;
  if (!is_named_ || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    refuse_writing(path_, errno);
  }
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
  const std::string earlier = file.temporary_.string() + ".old";
  struct stat status{};
  const bool is_new = lstat(file.path_.c_str(), &status) != 0;
  const bool is_kept = !is_new && link(file.path_.c_str(), earlier.c_str()) == 0;
  try {
    file.commit();
    commit_all(files.subspan(1));
  } catch (const Refusal&) {
    if (is_kept) std::rename(earlier.c_str(), file.path_.c_str());
    if (is_new) unlink(file.path_.c_str());
    // Renaming one link of a file to another leaves both.
    if (is_kept) unlink(earlier.c_str());
    throw;
  }
  if (is_kept) unlink(earlier.c_str());
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) refuse_writing(path_, errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  // The disk starts on these bytes while the next are copied, instead of all at once in `sync`.
  if (!temporary_.empty()) sync_file_range(descriptor_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

}  // namespace cleave::os
