#include "verify.h"

#include <fmt/format.h>

#include <memory>

#include "os/process.h"
#include "pins.h"

namespace cleave::cli {
namespace {

struct Arguments {
  std::filesystem::path first;
  std::filesystem::path second;
  VerifyOptions options;
  bool as_json = false;
};

Exit run(const Arguments& arguments) {
  const Result<Verdict> verdict =
      verify(arguments.first, arguments.second, arguments.options, show_verification);
  show_progress("");
  if (!verdict) return refuse(verdict.error(), arguments.as_json);
  print(arguments.as_json ? to_json(*verdict) + "\n" : to_text(*verdict, wants_colour(stdout)));
  return verdict->has_passed() ? Exit::kDone : Exit::kIncomplete;
}

}  // namespace

std::vector<CLI::Option*> add_verify_options(CLI::App& command, VerifyOptions& options) {
  options.worker = {os::own_program().string(), "worker"};
  std::vector<CLI::Option*> added{
      command
          .add_option("--inputs", options.inputs,
                      "An .npz file or ONNX test-data folder; may be repeated")
          ->type_name("PATH")
          ->allow_extra_args(false),
      command.add_option("--seed", options.seed, "For random inputs, which are the default")
          ->type_name("N"),
      command.add_option("--atol", options.atol, "How far floats may differ")->type_name("X"),
      command.add_option("--rtol", options.rtol, "The same, as a share of their size")
          ->type_name("X"),
      command.add_option("--timeout", options.timeout_seconds, "Seconds for each load or run")
          ->type_name("N")
          ->capture_default_str(),
      command
          .add_option("--onnxruntime", options.onnxruntime,
                      "Its library, if not the Python package's")
          ->type_name("PATH")};
  for (CLI::Option* option : added) option->group("Verification");
  return added;
}

void show_verification(int64_t done, int64_t total) {
  show_progress(fmt::format("verifying {} of {}", done + 1, total));
}

void add_verify_command(CLI::App& app, Exit& exit) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("verify", "Compare two models' results in onnxruntime");
  command->add_option("A", arguments->first, "The original model")->required()->type_name("FILE");
  command->add_option("B", arguments->second, "The one made from it")
      ->required()
      ->type_name("FILE");
  command->add_flag("--json", arguments->as_json, "Print the verdict as JSON");
  VerifyOptions& options = arguments->options;
  command
      ->add_option_function<std::string>(
          "--rest",
          [&options](const std::string& path) { options.rest = std::filesystem::path(path); },
          "The model that runs after B, as `lower --rest` wrote it")
      ->type_name("FILE");
  add_assignments(*command, "--dim", options.dims, "The size of a symbolic dimension");
  add_shapes(*command, options.shapes);
  add_values(*command, options.values);
  add_verify_options(*command, options);
  command->footer(
      "Examples:\n"
      "  cleave verify model.onnx lowered.onnx\n"
      "  cleave verify model.onnx lowered.onnx --shape audio=1,512 --value sr=16000\n"
      "  cleave verify model.onnx lowered.onnx --inputs batch.npz --atol 1e-6");
  command->callback([arguments, &exit] { exit = run(*arguments); });
  // Not for people, so it is in no group that --help lists.
  app.add_subcommand("worker")->group("")->callback(verification::be_worker);
}

}  // namespace cleave::cli
