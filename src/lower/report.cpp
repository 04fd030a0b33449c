#include "cleave/report.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"

namespace cleave {
namespace {

/// How many members of a group are spelled out.
constexpr size_t kMostListed = 5;

class Printer {
 public:
  explicit Printer(bool with_colour) : with_colour_(with_colour) {}

  void add_operators(const std::vector<Report::OperatorCount>& operators) {
    if (operators.empty()) return;
    size_t width = 8;
    for (const auto& row : operators) width = std::max(width, printable(row.op).size());
    start_section(
        paint(fmt::emphasis::bold, fmt::format("{:<{}}  before  after", "operator", width)));
    for (const auto& [op, before, after] : operators) {
      text += fmt::format("{:<{}}  {:>6}  {:>5}\n", printable(op), width, before, after);
    }
  }

  void add_sequences(const std::vector<Report::Sequence>& sequences) {
    if (sequences.empty()) return;
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
    for (const auto& sequence : sequences)
      groups[{sequence.form, sequence.advice}].push_back(sequence.name);
    start_section(paint(fmt::emphasis::bold, "form    sequences"));
    for (const auto& [key, names] : groups) {
      text += fmt::format("{:<6}  {}\n", key.first, listing(names, ", "));
      if (!key.second.empty()) text += fmt::format("        ({})\n", printable(key.second));
    }
  }

  /// Diagnostics with one cause and remedy are shown once, with the places that they concern.
  void add_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view label,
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
      start_section(fmt::format("{}: {}", paint(fmt::fg(colour), std::string(label)),
                                to_text(*group.front())));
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

  void add_verdict(const Verdict& verdict) {
    add_diagnostics(verdict.problems, "failed", fmt::terminal_color::red);
    if (!verdict.has_passed())
      return start_section(paint(fmt::fg(fmt::terminal_color::red), "Not verified."));
    start_section(paint(fmt::fg(fmt::terminal_color::green),
                        fmt::format("Same results, {}, on {} of inputs in onnxruntime {}.",
                                    verdict.is_exact ? "bit for bit" : "within tolerance",
                                    count_sets(verdict.same), printable(verdict.onnxruntime))));
    if (verdict.skipped.empty()) return;
    const std::string& example = verdict.skipped.front();
    text += fmt::format("Left out: {} that the first model cannot run. It fails {}\n",
                        count_sets(verdict.skipped), printable(example));
  }

  void start_section(const std::string& line) {
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", line);
  }

  std::string paint(fmt::text_style style, const std::string& plain) const {
    return with_colour_ ? fmt::format(style, "{}", plain) : plain;
  }

  std::string text;

 private:
  static std::string count_sets(const std::vector<std::string>& sets) {
    return fmt::format("{} set{}", sets.size(), sets.size() == 1 ? "" : "s");
  }

  static std::string listing(const std::vector<std::string>& items, std::string_view separator) {
    std::vector<std::string> shown;
    for (size_t i = 0; i < std::min(items.size(), kMostListed); ++i)
      shown.push_back(printable(items[i]));
    if (items.size() > shown.size())
      shown.push_back(fmt::format("and {} more", items.size() - shown.size()));
    return fmt::format("{}", fmt::join(shown, separator));
  }

  bool with_colour_;
};

Json as_json(const Verdict& verdict) {
  return {{"passed", verdict.has_passed()}, {"onnxruntime", verdict.onnxruntime},
          {"exact", verdict.is_exact},      {"same", verdict.same},
          {"skipped", verdict.skipped},     {"problems", verdict.problems}};
}

}  // namespace

std::string to_text(const Report& report, bool with_colour) {
  Printer printer(with_colour);
  printer.add_operators(report.operators);
  printer.add_sequences(report.sequences);
  printer.add_diagnostics(report.notes, "note", fmt::terminal_color::cyan);
  printer.add_diagnostics(report.remaining, "remains", fmt::terminal_color::yellow);
  if (report.is_complete()) {
    const bool is_idle =
        report.operators.empty() && report.sequences.empty() && report.notes.empty();
    printer.start_section(
        printer.paint(fmt::fg(fmt::terminal_color::green),
                      is_idle ? "The model has no sequences." : "No sequence remains."));
  } else {
    printer.start_section(
        printer.paint(fmt::fg(fmt::terminal_color::yellow),
                      fmt::format("Not fully lowered: {} left.", report.remaining.size())));
  }
  if (report.verdict) printer.add_verdict(*report.verdict);
  return std::move(printer.text);
}

std::string to_text(const Verdict& verdict, bool with_colour) {
  Printer printer(with_colour);
  printer.add_verdict(verdict);
  return std::move(printer.text);
}

std::string to_json(const Report& report) {
  Json json{{"complete", report.is_complete()},
            {"operators", Json::array()},
            {"sequences", Json::array()},
            {"notes", report.notes},
            {"remaining", report.remaining}};
  for (const auto& [op, before, after] : report.operators) {
    json["operators"].push_back({{"op", op}, {"before", before}, {"after", after}});
  }
  for (const auto& [name, node, form, advice] : report.sequences) {
    json["sequences"].push_back(
        {{"name", name}, {"node", node}, {"form", form}, {"advice", advice}});
  }
  if (report.verdict) json["verdict"] = as_json(*report.verdict);
  return dump(json);
}

std::string to_json(const Verdict& verdict) { return dump(as_json(verdict)); }

std::string error_to_json(const Diagnostic& error) { return dump({{"error", error}}); }

}  // namespace cleave
