#include "command.h"

#include <fmt/color.h>
#include <unistd.h>

#include <cstdlib>

#include "cleave/report.h"

namespace cleave::cli {

bool wants_colour(FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(fileno(stream)) != 0 && (!no_colour || *no_colour == '\0');
}

Exit refuse(const Diagnostic& error, bool as_json) {
  const fmt::text_style style =
      wants_colour(stderr) ? fmt::fg(fmt::terminal_color::red) : fmt::text_style();
  fmt::print(stderr, "{}: {}\n", fmt::format(style, "error"), to_text(error));
  if (as_json) fmt::print("{}\n", error_to_json(error));
  return Exit::kRefused;
}

void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r{:<60}\r", text);
}

}  // namespace cleave::cli
