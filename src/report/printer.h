#pragma once

#include <fmt/color.h>

#include <string>
#include <string_view>
#include <vector>

#include "cleave/diagnostic.h"

namespace cleave {

/// Diagnostics that share a code, a remedy and, but for the names in it, a reason.
using Cause = std::vector<const Diagnostic*>;

/// In the order in which they first occur.
std::vector<Cause> group_by_cause(const std::vector<Diagnostic>& diagnostics);

/// "1 set", "2 sets"
std::string counted(size_t count, std::string_view noun);

/// Text for a terminal, in sections that blank lines part.
class Printer {
 public:
  explicit Printer(bool with_colour) : with_colour_(with_colour) {}

  bool has_colour() const { return with_colour_; }
  void start_section(const std::string& line);
  /// Shows each cause once, with the places that it concerns, and only the first few of each code.
  void add_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view label,
                       fmt::terminal_color colour);
  std::string paint(fmt::text_style style, const std::string& plain) const;
  /// The first few items, made printable, and how many follow.
  static std::string listing(const std::vector<std::string>& items, std::string_view separator,
                             size_t most = 5);

  std::string text;

 private:
  void add_cause(const Cause& cause, const std::string& label);

  bool with_colour_;
};

}  // namespace cleave
