#include "cleave/report.h"

#include <fmt/color.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "report/printer.h"

namespace cleave {
namespace {

class ReportPrinter : public Printer {
 public:
  using Printer::Printer;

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
};

}  // namespace

std::string to_text(const Report& report, bool with_colour) {
  ReportPrinter printer(with_colour);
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
  if (report.verdict) printer.text += "\n" + to_text(*report.verdict, with_colour);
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
  if (report.verdict) json["verdict"] = Json::parse(to_json(*report.verdict));
  return dump(json);
}

std::string error_to_json(const Diagnostic& error) { return dump({{"error", error}}); }

}  // namespace cleave
