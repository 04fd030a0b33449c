#include "cleave/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "report/printer.h"

namespace cleave {
namespace {

std::string count_sets(size_t count) { return counted(count, "set"); }

class VerdictPrinter : public Printer {
 public:
  using Printer::Printer;

  void add_verdict(const Verdict& verdict) {
    add_diagnostics(verdict.problems, "failed", fmt::terminal_color::red);
    if (!verdict.has_passed()) {
      return start_section(paint(fmt::fg(fmt::terminal_color::red), "Not verified."));
    }
    start_section(paint(fmt::fg(fmt::terminal_color::green),
                        fmt::format("Same results, {}, on {} of inputs in {} {}.",
                                    verdict.is_exact ? "bit for bit" : "within tolerance",
                                    count_sets(verdict.same.size()), printable(verdict.engine),
                                    printable(verdict.onnxruntime))));
    if (verdict.optimized > 0) {
      add_row("optimised",
              {fmt::format("the same on {}, within {:g}% of each output's largest value",
                           count_sets(static_cast<size_t>(verdict.optimized)),
                           100 * verdict.optimized_tolerance)});
    }
    add_sizes(verdict);
    add_coverage(verdict.coverage, "If", "took both branches");
    add_coverage(verdict.coverage, "Loop", "made zero, one and several trips");
    if (!verdict.unexercised.empty()) {
      add_row("not shown",
              {"always empty, NaN or infinite: " + listing(verdict.unexercised, ", ")});
    }
    for (const std::string& caveat : verdict.caveats) add_row("note", {caveat});
    if (!verdict.skipped.empty()) {
      add_row("left out", {fmt::format("{}; the first model fails {}",
                                       count_sets(verdict.skipped.size()), verdict.skipped[0])});
    }
  }

 private:
  void add_row(std::string_view label, const std::vector<std::string>& lines) {
    text += fmt::format("  {:<11}{}\n", label, listing(lines, fmt::format("\n{:13}", "")));
  }

  void add_sizes(const Verdict& verdict) {
    std::vector<std::string> ranges;
    ranges.reserve(verdict.sizes.size());
    for (const auto& [name, sizes] : verdict.sizes) {
      ranges.push_back(sizes.size() == 1
                           ? fmt::format("{} only {}", name, *sizes.begin())
                           : fmt::format("{} {} to {}", name, *sizes.begin(), *sizes.rbegin()));
    }
    if (!ranges.empty()) add_row("sizes", {listing(ranges, ", ")});
  }

  void add_coverage(const std::vector<Verdict::Coverage>& all, std::string_view op,
                    std::string_view when_whole) {
    const auto count = std::ranges::count(all, op, &Verdict::Coverage::op);
    std::vector<std::string> lines(1);
    for (const Verdict::Coverage& site : all) {
      if (site.op != op || site.missed.empty()) continue;
      lines.push_back(site.reached.empty() ? site.node + ": never ran"
                                           : fmt::format("{}: only {}", site.node,
                                                         fmt::join(site.reached, " and ")));
    }
    lines[0] = fmt::format("{} of {} {}", count + 1 - std::ssize(lines), count, when_whole);
    if (count > 0) add_row(op, lines);
  }
};

}  // namespace

std::string to_text(const Verdict& verdict, bool with_colour) {
  VerdictPrinter printer(with_colour);
  printer.add_verdict(verdict);
  return std::move(printer.text);
}

std::string to_json(const Verdict& verdict) {
  Json coverage = Json::array();
  for (const auto& [op, node, reached, missed] : verdict.coverage) {
    coverage.push_back({{"op", op}, {"node", node}, {"reached", reached}, {"missed", missed}});
  }
  return dump({{"passed", verdict.has_passed()},
               {"engine", verdict.engine},
               {"onnxruntime", verdict.onnxruntime},
               {"exact", verdict.is_exact},
               {"same", verdict.same},
               {"skipped", verdict.skipped},
               {"problems", verdict.problems},
               {"optimized", verdict.optimized},
               {"optimized_tolerance", verdict.optimized_tolerance},
               {"sizes", verdict.sizes},
               {"coverage", coverage},
               {"unexercised", verdict.unexercised},
               {"caveats", verdict.caveats}});
}

}  // namespace cleave
