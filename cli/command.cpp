#include "command.h"

#include <fmt/color.h>

#include <charconv>
#include <cstdlib>
#include <system_error>

#include "base/text.h"
#include "cleave/report.h"
#include "os/terminal.h"

namespace cleave::cli {

std::optional<int64_t> parse_decimal(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return text == std::to_string(number) ? std::optional(number) : std::nullopt;
}

CLI::Validator decimal() {
  return {[](const std::string& text) {
            return parse_decimal(text) ? "" : "expected a decimal number without leading zeros";
          },
          ""};
}

CLI::Option* add_numbers(CLI::App& command, const std::string& flag, std::vector<int64_t>& numbers,
                         const std::string& help) {
  // CLI11's own lists drop empty items.
  const auto store = [flag, &numbers](const std::string& text) {
    const std::optional<std::vector<int64_t>> parsed = parse_list(text, parse_decimal);
    if (!parsed) {
      throw CLI::ValidationError(
          flag, fmt::format("expected decimal numbers without leading zeros and with a comma "
                            "between each two, such as 6,3, not '{}'",
                            printable(text)));
    }
    numbers.insert(numbers.end(), parsed->begin(), parsed->end());
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("N,...");
}

void print(std::string_view text, FILE* stream) try {
  fmt::print(stream, "{}", text);  // On Windows, this gives a console UTF-16.
} catch (const std::system_error&) {
  return;  // The stream remembers it.
}

void finish_printing() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  refuse({"file.unwritable", "the report cannot be printed", "standard output is full or closed",
          "send it elsewhere; the exit status still holds, and so do any files that were written"});
}

bool wants_colour(FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return os::is_terminal(stream) && (!no_colour || *no_colour == '\0');
}

Exit refuse(const Diagnostic& error, bool as_json) {
  const fmt::text_style style =
      wants_colour(stderr) ? fmt::fg(fmt::terminal_color::red) : fmt::text_style();
  print(fmt::format("{}: {}\n", fmt::format(style, "error"), to_text(error)), stderr);
  if (as_json) print(error_to_json(error) + "\n");
  return Exit::kRefused;
}

void show_progress(std::string_view text) {
  if (os::is_terminal(stderr)) print(fmt::format("\r{:<60}\r", text), stderr);
}

}  // namespace cleave::cli
