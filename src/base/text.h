// Pieces of messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cleave {

/// "[2, 3, 4]". A long list loses its middle.
std::string list_text(std::span<const int64_t> values);

/// The text with control characters and invalid UTF-8 escaped, so that a terminal only shows it.
std::string printable(std::string_view text);

}  // namespace cleave
