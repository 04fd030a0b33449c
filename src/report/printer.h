#pragma once

#include <fmt/color.h>

#include <string>
#include <string_view>
#include <vector>

#include "cleave/diagnostic.h"

namespace cleave {

/// Text for a terminal, in sections that blank lines part.
class Printer {
 public:
  explicit Printer(bool with_colour) : with_colour_(with_colour) {}

  void start_section(const std::string& line);
  /// Diagnostics with one cause and remedy are shown once, with the places that they concern.
  void add_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view label,
                       fmt::terminal_color colour);
  std::string paint(fmt::text_style style, const std::string& plain) const;
  /// The first few items, made printable, and how many follow.
  static std::string listing(const std::vector<std::string>& items, std::string_view separator);

  std::string text;

 private:
  bool with_colour_;
};

}  // namespace cleave
