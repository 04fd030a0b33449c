// Work in another process, so that a crash or a hang is something to report.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::os {

/// Called several times a second during a wait. It may throw to end the wait.
using WhileWaiting = std::function<void()>;

/// Thrown when the other end of a Channel is gone.
struct ChannelClosed {};

/// Carries whole messages both ways between a process and its child.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  void send(std::string_view message, const WhileWaiting& while_waiting = {}) const;
  std::string receive(const WhileWaiting& while_waiting = {}) const;

 private:
  friend std::string first_line_of(const std::filesystem::path&, std::vector<std::string>);

  int socket_;
};

/// A child process that runs `serve`, and prints nothing. It does not outlive this object.
class Worker {
 public:
  /// Throws a Refusal if no process can be started.
  explicit Worker(const std::function<void(const Channel&)>& serve);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  Channel channel() const { return Channel(socket_); }
  /// Once the channel has closed: how the process ended, in words that can follow its name.
  std::string ending();

 private:
  int id_ = -1;
  int socket_ = -1;
};

/// The first line that a program prints within a minute, or "". The program is looked for on the
/// PATH unless it has a folder.
std::string first_line_of(const std::filesystem::path& program, std::vector<std::string> arguments);

/// Sets an environment variable of this process.
void set_variable(const char* name, const char* value);

/// The file of the program that is running.
std::filesystem::path own_program();

}  // namespace cleave::os
