#include <chrono>
#include <system_error>

#include "os/process.h"

namespace cleave::os {

void Channel::send(std::string_view message, const WhileWaiting& while_waiting) const {
  const size_t size = message.size();
  send_all({reinterpret_cast<const char*>(&size), sizeof(size)}, while_waiting);
  send_all(message, while_waiting);
}

void Channel::send_line(std::string_view line) const { send_all(std::string(line) + '\n', {}); }

void Channel::send_all(std::string_view bytes, const WhileWaiting& while_waiting) const {
  while (!bytes.empty()) bytes.remove_prefix(send_some(bytes, while_waiting));
}

void Channel::receive_all(std::span<char> bytes, const WhileWaiting& while_waiting) const {
  while (!bytes.empty()) bytes = bytes.subspan(receive_some(bytes, while_waiting));
}

std::string Channel::receive(const WhileWaiting& while_waiting) const {
  size_t size = 0;
  receive_all({reinterpret_cast<char*>(&size), sizeof(size)}, while_waiting);
  std::string message(size, '\0');
  receive_all(message, while_waiting);
  return message;
}

std::string Channel::receive_line(const WhileWaiting& while_waiting) const {
  std::string line;
  for (char next = 0; next != '\n'; line += next) receive_all({&next, 1}, while_waiting);
  return line.erase(line.find_last_not_of("\r\n") + 1);
}

std::string first_line_of(const Command& command) try {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  return Child(command).channel().receive_line([&] {
    if (std::chrono::steady_clock::now() > deadline) throw ChannelClosed{};
  });
} catch (const ChannelClosed&) {
  return "";
} catch (const std::system_error&) {
  return "";
}

}  // namespace cleave::os
