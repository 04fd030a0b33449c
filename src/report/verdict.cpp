#include "cleave/verdict.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "report/printer.h"

namespace cleave {
namespace {

class VerdictPrinter : public Printer {
 public:
  using Printer::Printer;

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

 private:
  static std::string count_sets(const std::vector<std::string>& sets) {
    return fmt::format("{} set{}", sets.size(), sets.size() == 1 ? "" : "s");
  }
};

Json as_json(const Verdict& verdict) {
  return {{"passed", verdict.has_passed()}, {"onnxruntime", verdict.onnxruntime},
          {"exact", verdict.is_exact},      {"same", verdict.same},
          {"skipped", verdict.skipped},     {"problems", verdict.problems}};
}

}  // namespace

std::string to_text(const Verdict& verdict, bool with_colour) {
  VerdictPrinter printer(with_colour);
  printer.add_verdict(verdict);
  return std::move(printer.text);
}

std::string to_json(const Verdict& verdict) { return dump(as_json(verdict)); }

}  // namespace cleave
