// WebAssembly has no processes, so no Child comes to be, and no Channel has another end.
#include "os/process.h"

#include <cstdlib>
#include <system_error>

namespace cleave::os {

size_t Channel::send_some(std::string_view /*bytes*/, const WhileWaiting& /*while_waiting*/) const {
  throw ChannelClosed{};
}

size_t Channel::receive_some(std::span<char> /*bytes*/,
                             const WhileWaiting& /*while_waiting*/) const {
  throw ChannelClosed{};
}

Child::Child(const Command& /*command*/) {
  static_cast<void>(id_);
  throw std::system_error(std::make_error_code(std::errc::function_not_supported));
}

Child::~Child() = default;

std::string Child::ending() { return "was never started"; }

Channel attach_to_parent() { return Channel(); }

void set_variable(const char* name, const char* value) { setenv(name, value, 1); }

std::filesystem::path own_program() { return "cleave"; }

}  // namespace cleave::os
