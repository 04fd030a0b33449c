#include "report/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace cleave {
namespace {

/// The items that have one key, in the order in which the keys first occur.
template <typename KeyOf>
std::vector<Cause> group_by(const Cause& items, const KeyOf& key_of) {
  std::map<std::invoke_result_t<KeyOf, const Diagnostic&>, size_t> indices;
  std::vector<Cause> groups;
  for (const Diagnostic* item : items) {
    const auto [entry, is_new] = indices.try_emplace(key_of(*item), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(item);
  }
  return groups;
}

std::string without_quoted_names(std::string_view text) {
  std::string kept;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') {
      is_quoted = !is_quoted && (i == 0 || text[i - 1] == ' ');
    } else if (!is_quoted) {
      kept += text[i];
    }
  }
  return kept;
}

/// "/head/Conv and 3 more"
std::string places(const Cause& alike) {
  const std::string& first = alike.front()->node;
  return first.empty() || alike.size() == 1
             ? first
             : fmt::format("{} and {} more", first, alike.size() - 1);
}

}  // namespace

std::vector<Cause> group_by_cause(const std::vector<Diagnostic>& diagnostics) {
  Cause all;
  all.reserve(diagnostics.size());
  for (const Diagnostic& diagnostic : diagnostics) all.push_back(&diagnostic);
  return group_by(all, [](const Diagnostic& one) {
    return std::tuple(one.code, without_quoted_names(one.why), one.how);
  });
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void Printer::add_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view label,
                              fmt::terminal_color colour) {
  constexpr size_t kMostOfACode = 4;
  const std::string painted = paint(fmt::fg(colour), std::string(label));
  std::map<std::string, size_t> seen;
  for (const Cause& cause : group_by_cause(diagnostics)) {
    if (++seen[cause.front()->code] <= kMostOfACode) add_cause(cause, painted);
  }
  for (const auto& [code, count] : seen) {
    if (count <= kMostOfACode) continue;
    start_section(fmt::format("{}: {} more of this kind, which --json lists [{}]", painted,
                              count - kMostOfACode, code));
  }
}

void Printer::add_cause(const Cause& cause, const std::string& label) {
  const std::vector<Cause> kinds = group_by(cause, [](const Diagnostic& one) { return one.what; });
  Diagnostic first = *cause.front();
  first.node = places(kinds.front());
  start_section(fmt::format("{}: {}", label, to_text(first)));
  std::vector<std::string> others;
  for (size_t i = 1; i < kinds.size(); ++i) {
    const Diagnostic& other = *kinds[i].front();
    others.push_back(other.node.empty() ? other.what
                                        : fmt::format("{}, at {}", other.what, places(kinds[i])));
  }
  if (!others.empty()) text += fmt::format("  also: {}\n", listing(others, "\n        "));
}

void Printer::start_section(const std::string& line) {
  text += fmt::format("{}{}\n", text.empty() ? "" : "\n", line);
}

std::string Printer::paint(fmt::text_style style, const std::string& plain) const {
  return with_colour_ ? fmt::format(style, "{}", plain) : plain;
}

std::string Printer::listing(const std::vector<std::string>& items, std::string_view separator,
                             size_t most) {
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(items.size(), most); ++i) shown.push_back(printable(items[i]));
  if (items.size() > shown.size())
    shown.push_back(fmt::format("and {} more", items.size() - shown.size()));
  return fmt::format("{}", fmt::join(shown, separator));
}

}  // namespace cleave
