#include "os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/refusal.h"

namespace cleave::os {
namespace {

constexpr int kMillisecondsBetweenCalls = 50;

/// Repeats `move`, which sends or receives from an offset without blocking, until all has moved.
void transfer(pollfd watched, size_t size, const WhileWaiting& while_waiting, const auto& move) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = move(done);
    if (count > 0) {
      done += static_cast<size_t>(count);
    } else if (count == 0 || errno != EAGAIN) {
      throw ChannelClosed{};
    } else if (poll(&watched, 1, while_waiting ? kMillisecondsBetweenCalls : -1) <= 0 &&
               while_waiting) {
      while_waiting();
    }
  }
}

void send_all(int socket, const void* bytes, size_t size, const WhileWaiting& while_waiting) {
  transfer({socket, POLLOUT, 0}, size, while_waiting, [&](size_t done) {
    return send(socket, static_cast<const char*>(bytes) + done, size - done,
                MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

void receive_all(int socket, void* bytes, size_t size, const WhileWaiting& while_waiting) {
  transfer({socket, POLLIN, 0}, size, while_waiting, [&](size_t done) {
    return recv(socket, static_cast<char*>(bytes) + done, size - done, MSG_DONTWAIT);
  });
}

[[noreturn]] void be_child(const std::function<void(const Channel&)>& serve, int socket) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A crash is a result here, so the host's handlers must not report it as theirs.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(fault, SIG_DFL);
  std::signal(SIGINT, SIG_IGN);  // Ctrl-C reaches both processes, and is the parent's to answer.
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  // A host without standard streams may have given the socket one of their numbers.
  socket = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int nowhere = open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  try {
    serve(Channel(socket));
  } catch (const ChannelClosed&) {
    _exit(1);
  }
  _exit(0);  // The parent's buffers and exit handlers are not ours to run.
}

}  // namespace

void Channel::send(std::string_view message, const WhileWaiting& while_waiting) const {
  const size_t size = message.size();
  send_all(socket_, &size, sizeof(size), while_waiting);
  send_all(socket_, message.data(), size, while_waiting);
}

std::string Channel::receive(const WhileWaiting& while_waiting) const {
  size_t size = 0;
  receive_all(socket_, &size, sizeof(size), while_waiting);
  std::string message(size, '\0');
  receive_all(socket_, message.data(), size, while_waiting);
  return message;
}

Worker::Worker(const std::function<void(const Channel&)>& serve) {
  std::array<int, 2> ends{-1, -1};
  id_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  const int error = errno;
  close(ends[id_ == 0 ? 0 : 1]);
  if (id_ == 0) be_child(serve, ends[1]);
  socket_ = ends[0];
  if (id_ > 0) return;
  close(socket_);
  throw Refusal({"verify.no-process", "no process can be started to run the models in",
                 std::strerror(error), "raise the limits on processes, files and memory"});
}

Worker::~Worker() {
  if (id_ > 0 && kill(id_, SIGKILL) == 0) TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
  close(socket_);
}

std::string Worker::ending() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = -1;
  if (WIFSIGNALED(status)) return fmt::format("crashes ({})", strsignal(WTERMSIG(status)));
  return fmt::format("exits with status {}", WEXITSTATUS(status));
}

std::string first_line_of(const std::filesystem::path& program,
                          std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  const Worker worker([&](const Channel& channel) {
    dup2(channel.socket_, STDOUT_FILENO);
    execvp(program.c_str(), words.data());
  });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  const WhileWaiting give_up_in_time = [&] {
    if (std::chrono::steady_clock::now() > deadline) throw ChannelClosed{};
  };
  try {
    std::string line;
    for (char next = 0;; line += next) {
      receive_all(worker.channel().socket_, &next, 1, give_up_in_time);
      if (next == '\n') return line;
    }
  } catch (const ChannelClosed&) {
    return "";
  }
}

void set_variable(const char* name, const char* value) { setenv(name, value, 1); }

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace cleave::os
