// Calls that make Linux faster or tidier. posix/no_shortcuts.cpp does without them.
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/file_calls.h"
#include "os/posix/dialect.h"
#include "os/threads.h"

namespace cleave::os {
namespace {

constexpr const char* kDescriptors = "/proc/self/fd";

}  // namespace

Descriptor calls::create_unnamed(const Path& folder, std::filesystem::perms permissions) {
  if (!std::filesystem::exists(kDescriptors)) return Descriptor();  // `give_name` needs them.
  return Descriptor(
      open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, static_cast<mode_t>(permissions)));
}

bool calls::give_name(const Descriptor& file, const Path& path) {
  const std::string unnamed = fmt::format("{}/{}", kDescriptors, file.number());
  return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void calls::start_sync(const Descriptor& file) {
  sync_file_range(posix::number_of(file), 0, 0, SYNC_FILE_RANGE_WRITE);
}

/// Here even /dev/stdout is opened anew, with flags of its own.
void posix::stop_blocking(const Descriptor& stream) {
  fcntl(number_of(stream), F_SETFL, O_APPEND | O_NONBLOCK);
}

void posix::advise_huge_pages(void* start, size_t size, bool are_wanted) {
  madvise(start, size, are_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

std::optional<size_t> usable_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::nullopt;
  return CPU_COUNT(&allowed);
}

}  // namespace cleave::os
