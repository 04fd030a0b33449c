// Words as a POSIX shell reads them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cleave {

/// The text as one word, in quotes if it needs them.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_.,:/+-=").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

/// The same, with escapes for the bytes that a terminal would not show.
inline std::string pasteable_word(std::string_view text) {
  if (printable(text) == text) return shell_word(text);
  std::string word = "$'";
  for (const char c : text) {
    const bool is_shown = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
    word += is_shown ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return word + "'";
}

/// Removes the first word from the line, and undoes `shell_word` on it.
inline std::string take_shell_word(std::string_view& line) {
  std::string word;
  bool is_quoted = false;
  for (; !line.empty() && (is_quoted || line.front() != ' '); line.remove_prefix(1)) {
    if (line.front() == '\'') {
      is_quoted = !is_quoted;
      continue;
    }
    if (!is_quoted && line.starts_with("\\'")) line.remove_prefix(1);
    word += line.front();
  }
  return word;
}

}  // namespace cleave
