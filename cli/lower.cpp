// `cleave lower`, and `cleave check`, which is the same without writing.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/shell.h"
#include "cleave/convert.h"
#include "command.h"
#include "os/paths.h"
#include "os/terminal.h"
#include "pins.h"
#include "verify.h"

namespace cleave::cli {
namespace {

struct Arguments {
  std::string input;
  std::string output;
  std::optional<std::filesystem::path> rest;
  LowerOptions options;
  VerifyOptions verification;
  bool verifies = false;
  bool as_json = false;
};

void add_options(CLI::App& command, Arguments& arguments) {
  LowerOptions& options = arguments.options;
  command.add_option("IN", arguments.input, "The model")->required()->type_name("FILE");
  command.add_option("--target", options.target, "Fit an engine's limits; see `cleave targets`")
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--rest", [&arguments](const std::string& path) { arguments.rest = path; },
          "Move what the target cannot run into this second model")
      ->type_name("FILE");
  command.add_flag("--flatten-io", options.flatten_io,
                   "Replace list inputs and outputs with tensors");
  add_assignments(command, "--length", options.lengths, "The length of a list input or output");
  add_assignments(command, "--dim", options.dims, "Pin a symbolic dimension");
  add_shapes(command, options.shapes);
  add_values(command, options.values);
  command
      .add_option_function<std::string>(
          "--keepdims",
          [&options](const std::string& name) {
            options.keepdims = name == "spec" ? Keepdims::kSpec : Keepdims::kOnnxruntime;
          },
          "Whose reading of keepdims=0 with a scalar split of 1")
      ->check(CLI::IsMember({"spec", "onnxruntime"}))
      ->option_text("spec|onnxruntime");
  command.add_option("--max-unroll", options.max_unroll, "The most trips to unroll for a target")
      ->check(decimal())
      ->type_name("N")
      ->capture_default_str();
  command.add_flag("--json", arguments.as_json, "Print the report as JSON");
  CLI::Option* verify =
      command.add_flag("--verify", arguments.verifies,
                       "Compare the results in onnxruntime; write nothing if they differ");
  for (CLI::Option* option : add_verify_options(command, arguments.verification))
    option->needs(verify);
}

void show_writing(int64_t done, int64_t total) {
  show_progress(fmt::format("writing {} of {} MB", done >> 20, total >> 20));
}

/// Beside the output, under a name that no file has.
std::string path_for_rest(const std::filesystem::path& output) {
  std::error_code absent;
  const std::filesystem::path model =
      std::filesystem::is_regular_file(output, absent) && !os::is_standard_output(output)
          ? output
          : "model.onnx";
  std::filesystem::path path = std::filesystem::path(model).replace_extension(".rest.onnx");
  for (int i = 2; std::filesystem::exists(path, absent); ++i)
    path = std::filesystem::path(model).replace_extension(fmt::format(".rest{}.onnx", i));
  return path.string();
}

/// The command as it was given, without the options that a remedy replaces.
std::string given_command(const CLI::App& command, const Arguments& arguments,
                          const Report& report) {
  const std::string input = (arguments.input.starts_with('-') ? "./" : "") + arguments.input;
  std::string line = fmt::format("cleave {} {}", command.get_name(), pasteable_word(input));
  for (const CLI::Option* option : command.get_options()) {
    const auto replaces_it = [&](const Report::Remedy& remedy) {
      return remedy.is_needed && remedy.name.empty() && option->check_lname(remedy.option);
    };
    if (option->get_positional() || std::ranges::any_of(report.remedies, replaces_it)) continue;
    const std::string flag =
        option->get_snames().empty() ? option->get_name() : "-" + option->get_snames().front();
    for (const std::string& argument : option->results()) {
      line += " " + flag + (option->get_expected_min() == 0 ? "" : " " + pasteable_word(argument));
    }
  }
  return line;
}

void add_next_command(Report& report, const CLI::App& command, const Arguments& arguments) {
  for (Report::Remedy& remedy : report.remedies) {
    if (remedy.option == "rest") remedy.value = path_for_rest(arguments.output);
  }
  const std::string options = needed_options(report);
  if (!options.empty()) report.command = given_command(command, arguments, report) + " " + options;
}

/// Whether the input is now the output, and so lacks the names that the given options refer to.
bool has_outgrown_options(const Arguments& arguments) {
  const LowerOptions& options = arguments.options;
  const bool changes_ports =
      options.flatten_io || arguments.rest || !options.dims.empty() || !options.values.empty();
  return changes_ports && os::is_same_file(arguments.input, arguments.output);
}

Exit run(const CLI::App& command, const Arguments& arguments, bool writes) {
  ConvertOptions options{
      .lowering = arguments.options, .verifying = show_verification, .writing = show_writing};
  if (arguments.verifies) options.verification = arguments.verification;
  options.rest = arguments.rest;
  if (writes) options.output = arguments.output;
  const Result<Converted> converted = convert(std::filesystem::path(arguments.input), options);
  if (writes || arguments.verifies) show_progress("");
  if (!converted) return refuse(converted.error(), arguments.as_json);
  Report report = converted->report;
  add_next_command(report, command, arguments);
  const bool is_accepted = converted->is_accepted();
  const bool is_stdout_taken =
      os::is_standard_output(arguments.output) ||
      (writes && arguments.rest && os::is_standard_output(*arguments.rest));
  FILE* stream = is_stdout_taken ? stderr : stdout;
  print(arguments.as_json ? to_json(report) + "\n" : to_text(report, wants_colour(stream)), stream);
  if (writes && !is_accepted && !arguments.as_json) print("Nothing is written.\n", stream);
  if (is_accepted && report.is_changed && !report.command.empty() &&
      has_outgrown_options(arguments)) {
    print("The output has replaced the input. Restore that before the next try.\n", stderr);
  }
  return report.is_complete() && is_accepted ? Exit::kDone : Exit::kIncomplete;
}

}  // namespace

void add_lower_commands(CLI::App& app, Exit& exit) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* lower = app.add_subcommand("lower", "Write the model so that an engine can run it");
  lower->add_option("-o,--output", arguments->output, "Where to write; may be IN itself")
      ->required()
      ->type_name("FILE");
  add_options(*lower, *arguments);
  lower->footer(
      "Examples:\n"
      "  cleave lower model.onnx -o lowered.onnx --verify\n"
      "  cleave lower model.onnx -o lowered.onnx --target tvm --dim batch=1 --dim seq=128\n"
      "  cleave lower vad.onnx -o lowered.onnx --target static --shape x=1,576 --value sr=16000\n"
      "  cleave lower detector.onnx -o npu.onnx --target qnn --rest cpu.onnx\n"
      "  cleave lower decoder.onnx -o lowered.onnx --flatten-io --length past=24");
  lower->callback([lower, arguments, &exit] { exit = run(*lower, *arguments, true); });

  CLI::App* check = app.add_subcommand("check", "Report what `lower` would do, and write nothing");
  add_options(*check, *arguments);
  check->footer("Example:\n  cleave check model.onnx --target webgpu");
  check->callback([check, arguments, &exit] { exit = run(*check, *arguments, false); });
}

}  // namespace cleave::cli
