#include "report/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace cleave {

void Printer::add_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view label,
                              fmt::terminal_color colour) {
  std::map<std::tuple<std::string, std::string, std::string>, size_t> indices;
  std::vector<std::vector<const Diagnostic*>> groups;
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto [entry, is_new] =
        indices.try_emplace({diagnostic.code, diagnostic.why, diagnostic.how}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&diagnostic);
  }
  for (const auto& group : groups) {
    start_section(
        fmt::format("{}: {}", paint(fmt::fg(colour), std::string(label)), to_text(*group.front())));
    std::vector<std::string> others;
    for (size_t i = 1; i < group.size(); ++i) {
      const Diagnostic& other = *group[i];
      const bool differs = other.what != group.front()->what;
      others.push_back(other.node.empty() ? other.what
                       : differs          ? other.node + ": " + other.what
                                          : other.node);
    }
    if (!others.empty()) text += fmt::format("  also: {}\n", listing(others, "\n        "));
  }
}

void Printer::start_section(const std::string& line) {
  text += fmt::format("{}{}\n", text.empty() ? "" : "\n", line);
}

std::string Printer::paint(fmt::text_style style, const std::string& plain) const {
  return with_colour_ ? fmt::format(style, "{}", plain) : plain;
}

std::string Printer::listing(const std::vector<std::string>& items, std::string_view separator) {
  constexpr size_t kMostListed = 5;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(items.size(), kMostListed); ++i)
    shown.push_back(printable(items[i]));
  if (items.size() > shown.size())
    shown.push_back(fmt::format("and {} more", items.size() - shown.size()));
  return fmt::format("{}", fmt::join(shown, separator));
}

}  // namespace cleave
