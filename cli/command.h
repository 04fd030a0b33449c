// What the subcommands share. Each one adds itself to the program and sets the exit status.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cleave/diagnostic.h"

namespace cleave::cli {

enum class Exit {
  kDone = 0,
  kIncomplete = 1,  ///< A valid model, but something remains or differs.
  kRefused = 2,     ///< Bad input or usage; nothing is written.
};

void add_lower_commands(CLI::App& app, Exit& exit);
void add_verify_command(CLI::App& app, Exit& exit);
void add_kernel_command(CLI::App& app, Exit& exit);
void add_targets_command(CLI::App& app, Exit& exit);

/// Passes a whole number in decimal. CLI11 alone would read 010 as octal, nothing as 0, and too
/// long a number as the largest one.
CLI::Validator decimal();
/// Adds an option that takes such numbers, with a comma between each two.
CLI::Option* add_numbers(CLI::App& command, const std::string& flag, std::vector<int64_t>& numbers,
                         const std::string& help);
/// The number, if the text is one that `decimal` passes.
std::optional<int64_t> parse_decimal(std::string_view text);

/// The items of a list with a comma between each two, if `parse` takes them all.
template <typename T>
std::optional<std::vector<T>> parse_list(std::string_view text,
                                         std::optional<T> (*parse)(std::string_view)) {
  std::vector<T> items;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    const std::optional<T> item = parse(text.substr(start, end - start));
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return items;
}

/// A failure does not stop the command, whose files may be written already.
void print(std::string_view text, FILE* stream = stdout);
/// Says so on standard error, if standard output has not taken all that was printed.
void finish_printing();
/// Whether the stream is a terminal and NO_COLOR is not set.
bool wants_colour(FILE* stream);
/// Prints the error for a person and, if asked, as JSON on standard output too.
Exit refuse(const Diagnostic& error, bool as_json = false);
/// Redraws one line on standard error, if that is a terminal. No text clears it.
void show_progress(std::string_view text);

}  // namespace cleave::cli
