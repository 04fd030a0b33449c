#include "cleave/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "command.h"

namespace cleave::cli {
namespace {

std::string opsets_of(const Target& target) {
  const Repertoire& repertoire = target.repertoire;
  if (repertoire.highest_opset == Repertoire::kAnyOpset) return "any";
  return fmt::format("{}-{}", repertoire.lowest_opset, repertoire.highest_opset);
}

std::string count_words(std::string_view list) {
  return list.empty() ? "any" : std::to_string(std::ranges::count(list, ' ') + 1);
}

void print_table(std::span<const Target> columns) {
  const auto print_row = [&](std::string_view label, const auto& cell) {
    print(fmt::format("{:<18}", label));
    for (const Target& target : columns) {
      print(fmt::format(" {:>{}}", cell(target), std::max<size_t>(target.name.size(), 4)));
    }
    print("\n");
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
  print_row("opsets", opsets_of);
  print_row("operators", [](const Target& row) { return count_words(row.repertoire.operators); });
  print_row("element types", [](const Target& row) { return count_words(row.repertoire.types); });
  print_limit("rank", &Target::max_rank);
  print_limit("outputs of a Split", &Target::max_split_outputs);
  print_limit("inputs of a Concat", &Target::max_concat_inputs);
  print_flag("empty pieces", &Target::empty_pieces);
  print_flag("one-output Split", &Target::one_output_split);
  print_flag("run-time sizes", &Target::runtime_sizes);
  print_flag("run-time Slices", &Target::runtime_slices);
  print_flag("dynamic Split axis", &Target::dynamic_split);
  print_flag("num_outputs", &Target::num_outputs);
  print_flag("scan outputs", &Target::scan_outputs);
  print_flag("Loop", &Target::loops);
  print_flag("carried shapes", &Target::carried_shapes);
  print_flag("If", &Target::branches);
  print_flag("branch shapes", &Target::branch_shapes);
  print_flag("branch ranks", &Target::branch_ranks);
  print_flag("zero trips", &Target::zero_trips);
  print_flag("empty constants", &Target::empty_constants);
  print_flag("empty tensors", &Target::empty_tensors);
  print_flag("empty outputs", &Target::empty_outputs);
  print_flag("shape arithmetic", &Target::shape_arithmetic);
  print_flag("data shapes", &Target::data_shapes);
  print_flag("dynamic shapes", &Target::dynamic_shapes);
  print("\n");
  for (const Target& target : columns) {
    print(fmt::format("{:<10}{}{}\n", target.name, target.engine,
                      target.is_tested ? "" : " (untested)"));
  }
}

void print_words(std::string_view title, std::string_view list) {
  constexpr size_t kWidth = 100;
  if (list.empty()) return;
  print(fmt::format("\n{}", title));
  std::istringstream words{std::string(list)};
  size_t column = kWidth;
  for (std::string word; words >> word; column += 1 + word.size()) {
    if (column + 1 + word.size() > kWidth) {
      print("\n ");
      column = 1;
    }
    print(fmt::format(" {}", word));
  }
  print("\n");
}

Exit print_target(std::string_view name) {
  const Result<Target> target = find_target(name);
  if (!target) return refuse(target.error());
  print_table({&*target, 1});
  print_words("Operators:", target->repertoire.operators);
  print_words("Element types:", target->repertoire.types);
  print_words("It lacks:", target->repertoire.gaps);
  return Exit::kDone;
}

}  // namespace

void add_targets_command(CLI::App& app, Exit& exit) {
  CLI::App* command =
      app.add_subcommand("targets", "List the engines that --target knows, with their limits");
  const auto name = std::make_shared<std::optional<std::string>>();
  command->add_option("name", *name, "Show one target, with its operators and element types");
  command->footer(
      "Example:\n  cleave targets tract\n"
      "  cleave lower model.onnx -o lowered.onnx --target tract");
  command->callback([name, &exit] {
    if (*name) {
      exit = print_target(**name);
    } else {
      print_table(targets());
    }
  });
}

}  // namespace cleave::cli
