#include "onnx/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <random>
#include <system_error>

#include "base/refusal.h"

namespace cleave::onnx {
namespace {

constexpr size_t kBufferSize = size_t{1} << 18;
constexpr size_t kMostResident = size_t{8} << 20;
constexpr const char* kDescriptors = "/proc/self/fd";

[[noreturn]] void refuse_reading(const std::filesystem::path& path, int error) {
  throw Refusal({"file.unreadable", "the file cannot be read",
                 std::generic_category().message(error),
                 error == EISDIR ? "name the .onnx file inside the folder"
                                 : "check the path and its permissions",
                 path.string()});
}

[[noreturn]] void refuse_writing(const std::filesystem::path& path, int error) {
  const bool is_full = error == ENOSPC || error == EFBIG || error == EDQUOT;
  throw Refusal({"file.unwritable", "the file cannot be written",
                 std::generic_category().message(error),
                 is_full ? "free some space, or write to another disk"
                         : "name a file in a folder that exists and that you may write to",
                 path.string()});
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : path_(path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) refuse_reading(path, errno);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (address == MAP_FAILED) refuse_reading(path, errno);
    mapping_ = {static_cast<const char*>(address), size};
    // A small file is mostly graph, and a page at a time would be a slow way to read that.
    if (size > kMostResident) advise(MADV_RANDOM);
    return;
  }
  std::string block(kBufferSize, '\0');
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    piped_.append(block, 0, count);
    if (piped_.size() >= kLargestProtobuf) refuse_reading(path, EFBIG);
  }
  if (std::ferror(file.get()) != 0) refuse_reading(path, errno);
}

InputFile::~InputFile() {
  if (!mapping_.empty()) munmap(const_cast<char*>(mapping_.data()), mapping_.size());
}

std::string_view InputFile::bytes(size_t offset, size_t length) const {
  if (offset + length > bytes().size()) refuse_reading(path_, ENODATA);
  return bytes().substr(offset, length);
}

void InputFile::advise(int advice) const {
  if (!mapping_.empty()) madvise(const_cast<char*>(mapping_.data()), mapping_.size(), advice);
}

void InputFile::note_read(size_t bytes) const {
  read_since_release_ += bytes;
  if (read_since_release_ < kMostResident) return;
  read_since_release_ = 0;
  advise(MADV_DONTNEED);
}

void InputFile::read_ahead() const { advise(MADV_SEQUENTIAL); }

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

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) refuse_writing(path_, EISDIR);
  if (!exists && errno == ENAMETOOLONG) refuse_writing(path_, errno);
  if (is_stream(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) refuse_writing(path_, errno);
    return;
  }
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  temporary_ = folder / fmt::format(".cleave-{:08x}.tmp", std::random_device()());
  // A private model stays private when it is replaced.
  const mode_t mode = exists ? status.st_mode & 0777U : 0666U;
  // A file without a name leaves nothing behind after a kill. Naming it later takes /proc.
  if (std::filesystem::exists(kDescriptors)) {
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) {
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ < 0) refuse_writing(path_, errno);
    is_named_ = true;
  }
  if (exists) fchmod(descriptor_, mode);
}

OutputFile::~OutputFile() {
  close(descriptor_);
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
  if (!temporary_.empty() && fsync(descriptor_) != 0) refuse_writing(path_, errno);
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  const std::string unnamed = fmt::format("{}/{}", kDescriptors, descriptor_);
  is_named_ = is_named_ || linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(),
                                  AT_SYMLINK_FOLLOW) == 0;
  if (!is_named_ || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    refuse_writing(path_, errno);
  }
  is_named_ = false;
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) refuse_writing(path_, errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  // The disk starts on these bytes while the next are copied, instead of all at once in `sync`.
  if (!temporary_.empty()) sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

}  // namespace cleave::onnx
