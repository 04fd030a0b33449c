#include "os/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace cleave::os {

void prepare_output() { std::signal(SIGXFSZ, SIG_IGN); }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

bool is_standard_output(const std::filesystem::path& path) {
  struct stat named{};
  struct stat standard{};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         named.st_dev == standard.st_dev && named.st_ino == standard.st_ino &&
         !S_ISCHR(named.st_mode);
}

}  // namespace cleave::os
