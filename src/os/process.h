// Work in another process, so that a crash or a hang is something to report.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.h"
#include "os/waiting.h"

namespace cleave::os {

/// A program and its arguments. The program is looked for on the PATH unless it has a folder.
using Command = std::vector<std::string>;

/// Thrown when the other end of a Channel is gone.
struct ChannelClosed {};

/// Carries whole messages both ways between a process and its child.
class Channel {
 public:
  explicit Channel(Descriptor end = Descriptor()) : end_(std::move(end)) {}

  void send(std::string_view message, const WhileWaiting& while_waiting = {}) const;
  std::string receive(const WhileWaiting& while_waiting = {}) const;
  /// These carry text, which any program can write.
  void send_line(std::string_view line) const;
  std::string receive_line(const WhileWaiting& while_waiting) const;

 private:
  /// These wait until they can move at least one byte.
  size_t send_some(std::string_view bytes, const WhileWaiting& while_waiting) const;
  size_t receive_some(std::span<char> bytes, const WhileWaiting& while_waiting) const;
  void send_all(std::string_view bytes, const WhileWaiting& while_waiting) const;
  void receive_all(std::span<char> bytes, const WhileWaiting& while_waiting) const;

  Descriptor end_;
};

/// A child process whose standard input and output are a Channel. Ctrl-C does not reach it, its
/// errors go nowhere, and it does not outlive this object.
class Child {
 public:
  /// Throws a std::system_error if it cannot be started.
  explicit Child(const Command& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  const Channel& channel() const { return channel_; }
  /// Once the channel has closed: how the process ended, in words that can follow its name.
  std::string ending();

 private:
  intptr_t id_ = -1;  // On Windows, a handle.
  Descriptor job_;    // On Windows, what ends the child once it is closed.
  Channel channel_;
};

/// For a Child to call: its end of the channel. From then on it prints nothing, crashes quietly,
/// and ends with its parent.
Channel attach_to_parent();

/// The first line that a program prints within a minute, or "".
std::string first_line_of(const Command& command);

/// Sets an environment variable of this process.
void set_variable(const char* name, const char* value);

/// The file of the program that is running, or an empty path if the system does not say.
std::filesystem::path own_program();

}  // namespace cleave::os
