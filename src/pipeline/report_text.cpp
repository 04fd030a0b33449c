// The report, for a person.
#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/shell.h"
#include "base/text.h"
#include "cleave/report.h"
#include "cleave/targets.h"
#include "report/printer.h"

namespace cleave {
namespace {

bool had_sequences(const Report& report) {
  return !report.sequences.empty() ||
         std::ranges::any_of(report.operators, [](const Report::OperatorCount& row) {
           return row.op.find("Sequence") != std::string::npos;
         });
}

std::string answer(const Report& report) {
  const bool has_engine = report.target != "onnx";
  if (!report.is_complete()) {
    const size_t causes = group_by_cause(report.remaining).size();
    return fmt::format("The model {}: {} in the way.",
                       has_engine ? "does not fit " + report.target : "is not fully lowered",
                       causes == 1 ? "1 thing stands" : fmt::format("{} things stand", causes));
  }
  if (!has_engine)
    return had_sequences(report) ? "No sequence remains." : "The model has no sequences.";
  if (report.rest && report.rest->is_cut) {
    return fmt::format("Cut in two, the model fits {}. onnxruntime runs the rest, after it.",
                       report.target);
  }
  return report.is_changed ? fmt::format("Once lowered, the model fits {}.", report.target)
                           : fmt::format("The model fits {} as it is.", report.target);
}

/// ", with your own sizes for N"
std::string what_to_fill_in(const std::vector<Report::Remedy>& remedies) {
  const auto has = [&](char placeholder) {
    return std::ranges::any_of(remedies, [&](const Report::Remedy& remedy) {
      return remedy.is_needed && remedy.option != "rest" &&
             remedy.value.find(placeholder) != std::string::npos;
    });
  };
  std::vector<std::string_view> parts;
  if (has('N')) parts.emplace_back("a number for each N");
  if (has('X')) parts.emplace_back("the input's value for each X");
  return parts.empty() ? "" : fmt::format(", with {}", fmt::join(parts, " and "));
}

std::string shape_text(const Report::Crossing& tensor) {
  if (!tensor.shape) return ", of unknown rank";
  std::vector<std::string> extents;
  for (const auto& extent : *tensor.shape)
    extents.push_back(extent ? std::to_string(*extent) : "?");
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

class ReportPrinter : public Printer {
 public:
  ReportPrinter(const Report& report, bool with_colour) : Printer(with_colour), report_(report) {}

  void add_all() {
    if (report_.verdict && !report_.verdict->has_passed()) add_verdict(*report_.verdict);
    add_answer();
    if (report_.verdict && report_.verdict->has_passed()) add_verdict(*report_.verdict);
    add_diagnostics(report_.remaining, "remains", fmt::terminal_color::yellow);
    add_next_try();
    if (report_.rest && report_.rest->is_cut) add_rest(*report_.rest);
    add_diagnostics(report_.notes, "note", fmt::terminal_color::cyan);
    add_sequences();
    add_operators();
  }

 private:
  void add_answer() {
    using enum fmt::terminal_color;
    start_section(paint(fmt::fg(report_.is_complete() ? green : yellow), answer(report_)));
    if (!report_.is_complete()) return;
    if (report_.rest && !report_.rest->is_cut) {
      text += "The engine runs all of it, so the rest only hands the outputs on.\n";
    }
    if (const Result<Target> target = find_target(report_.target); target && !target->is_tested) {
      text += "That engine's limits are taken from its sources, and were never tried on it.\n";
    }
  }

  void add_verdict(const Verdict& verdict) {
    text.append(text.empty() ? "" : "\n").append(to_text(verdict, has_colour()));
  }

  void add_next_try() {
    const std::string options = needed_options(report_);
    if (options.empty()) return;
    const bool has_command = !report_.command.empty();
    start_section(paint(fmt::emphasis::bold,
                        fmt::format("{}{}:", has_command ? "Try next" : "Add these options",
                                    what_to_fill_in(report_.remedies))));
    text += fmt::format("  {}\n", has_command ? report_.command : options);
    const auto rest = std::ranges::find(report_.remedies, "rest", &Report::Remedy::option);
    if (rest == report_.remedies.end()) return;
    text += fmt::format("{} what {} cannot run into a second model, for onnxruntime.\n",
                        rest->is_needed ? "--rest moves" : "Or add --rest PATH, to move",
                        report_.target);
  }

  void add_rest(const Report::Rest& rest) {
    constexpr size_t kMostTensors = 12;
    // Moving a node was the remedy. Another is worth a line only if it is an option.
    std::vector<Diagnostic> causes = rest.causes;
    for (Diagnostic& cause : causes) {
      if (cause.how.find(" --") == std::string::npos) cause.how.clear();
    }
    add_diagnostics(causes, "moved", fmt::terminal_color::cyan);
    std::vector<std::string> tensors;
    tensors.reserve(rest.crossing.size());
    for (const Report::Crossing& tensor : rest.crossing) {
      tensors.push_back(fmt::format("{}: {}{}", tensor.name, tensor.type, shape_text(tensor)));
    }
    start_section(paint(fmt::emphasis::bold, "from the engine to the rest"));
    text += listing(tensors, "\n", kMostTensors) + "\n";
    start_section(paint(fmt::emphasis::bold, "model    nodes  bytes of weights"));
    text += fmt::format("engine  {:>6}  {:>16}", rest.engine_nodes, rest.engine_bytes);
    // Rounded down, so that 100% means all.
    if (rest.whole_bytes > 0) {
      text += fmt::format("  {:.1f}%", std::floor(rest.engine_share() * 1000) / 10);
    }
    text += fmt::format("\nrest    {:>6}  {:>16}\n", rest.rest_nodes, rest.rest_bytes);
  }

  void add_sequences() {
    if (report_.sequences.empty()) return;
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
    for (const auto& sequence : report_.sequences)
      groups[{sequence.form, sequence.advice}].push_back(sequence.name);
    start_section(paint(fmt::emphasis::bold, "form    sequences"));
    for (const auto& [key, names] : groups) {
      text += fmt::format("{:<6}  {}\n", key.first, listing(names, ", "));
      if (!key.second.empty()) text += fmt::format("        ({})\n", printable(key.second));
    }
  }

  void add_operators() {
    if (report_.operators.empty()) return;
    size_t width = 8;
    for (const auto& row : report_.operators) width = std::max(width, printable(row.op).size());
    start_section(
        paint(fmt::emphasis::bold, fmt::format("{:<{}}  before  after", "operator", width)));
    for (const auto& [op, before, after] : report_.operators) {
      text += fmt::format("{:<{}}  {:>6}  {:>5}\n", printable(op), width, before, after);
    }
  }

  const Report& report_;
};

}  // namespace

std::string needed_options(const Report& report) {
  std::vector<std::string> words;
  for (const auto& [option, name, value, is_needed] : report.remedies) {
    if (!is_needed) continue;
    words.push_back("--" + option);
    if (value.empty()) continue;
    words.push_back(pasteable_word(name.empty() ? value : fmt::format("{}={}", name, value)));
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string to_text(const Report& report, bool with_colour) {
  ReportPrinter printer(report, with_colour);
  printer.add_all();
  return std::move(printer.text);
}

}  // namespace cleave
