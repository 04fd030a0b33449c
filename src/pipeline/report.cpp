#include "cleave/report.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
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

  void add_rest(const Report::Rest& rest) {
    add_diagnostics(rest.causes, "moved", fmt::terminal_color::cyan);
    start_section(paint(fmt::emphasis::bold, "model    nodes  bytes of weights"));
    text += fmt::format("engine  {:>6}  {:>16}", rest.engine_nodes, rest.engine_bytes);
    // Rounded down, so that 100% means all.
    if (rest.whole_bytes > 0) {
      text += fmt::format("  {:.1f}%", std::floor(rest.engine_share() * 1000) / 10);
    }
    text += fmt::format("\nrest    {:>6}  {:>16}\n", rest.rest_nodes, rest.rest_bytes);
    std::vector<std::string> tensors;
    tensors.reserve(rest.crossing.size());
    for (const Report::Crossing& tensor : rest.crossing) {
      tensors.push_back(fmt::format("{}: {}{}", tensor.name, tensor.type, shape_text(tensor)));
    }
    start_section(paint(fmt::emphasis::bold, "from the engine to the rest"));
    text += listing(tensors, "\n") + "\n";
  }

 private:
  static std::string shape_text(const Report::Crossing& tensor) {
    if (!tensor.shape) return ", of unknown rank";
    std::vector<std::string> extents;
    for (const auto& extent : *tensor.shape) {
      extents.push_back(extent ? std::to_string(*extent) : "?");
    }
    return fmt::format("[{}]", fmt::join(extents, ", "));
  }
};

bool is_illegal_node(const Diagnostic& obstacle) {
  return !obstacle.node.empty() && obstacle.code.starts_with("target.");
}

Json json_of(const Report::Crossing& tensor) {
  Json json{{"name", tensor.name}, {"type", tensor.type}, {"shape", nullptr}};
  if (!tensor.shape) return json;
  Json& shape = json["shape"] = Json::array();
  for (const auto& extent : *tensor.shape) shape.push_back(extent ? Json(*extent) : Json());
  return json;
}

Json json_of(const Report::Rest& rest) {
  Json json{{"cut", rest.is_cut},
            {"causes", rest.causes},
            {"crossing", Json::array()},
            {"engine_nodes", rest.engine_nodes},
            {"rest_nodes", rest.rest_nodes},
            {"engine_bytes", rest.engine_bytes},
            {"rest_bytes", rest.rest_bytes},
            {"engine_share", rest.engine_share()}};
  for (const Report::Crossing& tensor : rest.crossing) json["crossing"].push_back(json_of(tensor));
  return json;
}

}  // namespace

std::string to_text(const Report& report, bool with_colour) {
  ReportPrinter printer(with_colour);
  printer.add_operators(report.operators);
  printer.add_sequences(report.sequences);
  printer.add_diagnostics(report.notes, "note", fmt::terminal_color::cyan);
  if (report.rest && report.rest->is_cut) printer.add_rest(*report.rest);
  printer.add_diagnostics(report.remaining, "remains", fmt::terminal_color::yellow);
  if (!report.rest && std::ranges::any_of(report.remaining, is_illegal_node)) {
    printer.start_section("With --rest PATH, onnxruntime takes over where the target stops.");
  }
  if (report.is_complete() && report.rest) {
    printer.start_section(printer.paint(
        fmt::fg(fmt::terminal_color::green),
        report.rest->is_cut
            ? "The model is cut in two: run the rest in onnxruntime, after the engine."
            : "The engine runs the whole model, so the rest only hands its outputs on."));
  } else if (report.is_complete()) {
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
  if (report.verdict) printer.text.append("\n").append(to_text(*report.verdict, with_colour));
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
  if (report.rest) json["rest"] = json_of(*report.rest);
  if (report.verdict) json["verdict"] = Json::parse(to_json(*report.verdict));
  return dump(json);
}

std::string error_to_json(const Diagnostic& error) { return dump({{"error", error}}); }

}  // namespace cleave
