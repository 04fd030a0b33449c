#include "os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/refusal.h"

namespace cleave::os {
namespace {

[[noreturn]] void be_child(const std::function<void()>& work, int pipe) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A crash is a result here, so the host's handlers must not report it as theirs.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(fault, SIG_DFL);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  dup2(pipe, STDOUT_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  work();
  _exit(0);  // The parent's buffers and exit handlers are not ours to run.
}

class Child {
 public:
  explicit Child(const std::function<void()>& work) {
    std::array<int, 2> ends{-1, -1};
    id_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (id_ == 0) be_child(work, ends[1]);
    const int error = errno;
    close(ends[1]);
    pipe = ends[0];
    if (id_ > 0) return;
    close(pipe);
    throw Refusal({"verify.no-process", "no process can be started to run the models in",
                   std::strerror(error), "raise the limits on processes, files and memory"});
  }
  ~Child() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) wait();
    close(pipe);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  int wait() {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
    id_ = -1;
    return status;
  }

  int pipe;

 private:
  pid_t id_;
};

}  // namespace

std::optional<std::string> run_in_child(const std::function<void()>& work,
                                        const std::function<void(const std::string&)>& receive,
                                        std::chrono::seconds patience) {
  const int milliseconds =
      static_cast<int>(std::clamp<int64_t>(patience.count(), 0, INT_MAX / 1000)) * 1000;
  Child child(work);
  std::string pending;
  std::array<char, 4096> block{};
  while (true) {
    pollfd watched{child.pipe, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) == 0) {
      return fmt::format("does not finish within {} s", patience.count());
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(child.pipe, block.data(), block.size()));
    if (count <= 0) break;
    pending.append(block.data(), static_cast<size_t>(count));
    for (size_t end = 0; (end = pending.find('\n')) != std::string::npos;) {
      receive(pending.substr(0, end));
      pending.erase(0, end + 1);
    }
  }
  const int status = child.wait();
  if (WIFSIGNALED(status)) return fmt::format("crashes ({})", strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) return fmt::format("exits with status {}", WEXITSTATUS(status));
  return std::nullopt;
}

void send_line(const std::string& line) { dprintf(STDOUT_FILENO, "%s\n", line.c_str()); }

void become(const std::filesystem::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  execvp(program.c_str(), words.data());
}

void set_variable(const char* name, const char* value) { setenv(name, value, 1); }

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace cleave::os
