#include "cleave/targets.h"

#include <fmt/format.h>

#include "command.h"

namespace cleave::cli {
namespace {

void print_table() {
  const auto print_row = [](std::string_view label, const auto& cell) {
    fmt::print("{:<20}", label);
    for (const Target& target : targets()) fmt::print("{:>10}", cell(target));
    fmt::print("\n");
  };
  const auto print_limit = [&](std::string_view label, size_t Target::* limit) {
    print_row(label, [&](const Target& target) {
      return target.*limit == Target::kNoLimit ? "any" : std::to_string(target.*limit);
    });
  };
  const auto print_flag = [&](std::string_view label, bool Target::* flag) {
    print_row(label, [&](const Target& target) { return target.*flag ? "yes" : "no"; });
  };
  print_row("", [](const Target& target) { return target.name; });
  print_limit("outputs of a Split", &Target::max_split_outputs);
  print_limit("inputs of a Concat", &Target::max_concat_inputs);
  print_flag("empty pieces", &Target::empty_pieces);
  print_flag("one-output Split", &Target::one_output_split);
  print_flag("run-time sizes", &Target::runtime_sizes);
  print_flag("num_outputs", &Target::num_outputs);
  print_flag("scan outputs", &Target::scan_outputs);
  print_flag("Loop", &Target::loops);
  print_flag("If", &Target::branches);
  print_flag("zero trips", &Target::zero_trips);
  print_flag("empty constants", &Target::empty_constants);
  print_flag("shape arithmetic", &Target::shape_arithmetic);
  fmt::print("\n");
  for (const Target& target : targets()) {
    fmt::print("{:<10}{}{}\n", target.name, target.engine, target.is_tested ? "" : " (untested)");
  }
}

}  // namespace

void add_targets_command(CLI::App& app) {
  app.add_subcommand("targets", "List the engines that --target knows, with their limits")
      ->footer("Example:\n  cleave lower model.onnx -o lowered.onnx --target tract")
      ->callback(print_table);
}

}  // namespace cleave::cli
