#include "os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <thread>

#include "os/posix/dialect.h"

extern char** environ;

namespace cleave::os {
namespace {

using posix::number_of;

/// Repeats `move`, which sends or receives without blocking, until it has moved something.
size_t transfer(pollfd watched, const WhileWaiting& while_waiting, const auto& move) {
  while (true) {
    const ssize_t count = move();
    if (count > 0) return static_cast<size_t>(count);
    if (count == 0 || errno != EAGAIN) throw ChannelClosed{};
    if (poll(&watched, 1, while_waiting ? kMillisecondsBetweenCalls : -1) <= 0 && while_waiting) {
      while_waiting();
    }
  }
}

/// A copy that has none of the standard streams' numbers, which a host may have left free.
Descriptor above_standard_streams(int number) {
  return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

pid_t spawn(Command command, const Descriptor& channel) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    posix_spawn_file_actions_adddup2(&streams, number_of(channel), stream);
  }
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t id = -1;
  const int error = posix_spawnp(&id, words[0], &streams, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return id;
}

int wait_for(intptr_t id) {
  int status = 0;
  posix::uninterrupted([&] { return waitpid(static_cast<pid_t>(id), &status, 0); });
  return status;
}

}  // namespace

size_t Channel::send_some(std::string_view bytes, const WhileWaiting& while_waiting) const {
  return transfer({number_of(end_), POLLOUT, 0}, while_waiting, [&] {
    return ::send(number_of(end_), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

size_t Channel::receive_some(std::span<char> bytes, const WhileWaiting& while_waiting) const {
  return transfer({number_of(end_), POLLIN, 0}, while_waiting,
                  [&] { return recv(number_of(end_), bytes.data(), bytes.size(), MSG_DONTWAIT); });
}

Child::Child(const Command& command) {
  auto [ours, theirs] = posix::open_socket_pair();
  if (theirs) theirs = above_standard_streams(number_of(theirs));
  if (!theirs) throw std::system_error(errno, std::generic_category());
  id_ = spawn(command, theirs);
  channel_ = Channel(std::move(ours));
}

Child::~Child() {
  if (id_ > 0 && kill(static_cast<pid_t>(id_), SIGKILL) == 0) wait_for(id_);
}

std::string Child::ending() {
  const int status = wait_for(std::exchange(id_, -1));
  if (WIFSIGNALED(status)) return fmt::format("crashes ({})", strsignal(WTERMSIG(status)));
  return fmt::format("exits with status {}", WEXITSTATUS(status));
}

Channel attach_to_parent() {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  Channel channel(above_standard_streams(STDIN_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // An idle child sees its channel close. This is for one that is busy for good.
  std::thread([parent = getppid()] {
    while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    _exit(1);
  }).detach();
  return channel;
}

void set_variable(const char* name, const char* value) { setenv(name, value, 1); }

}  // namespace cleave::os
