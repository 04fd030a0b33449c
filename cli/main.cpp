#include "command.h"
#include "os/terminal.h"

int main(int argc, char** argv) {
  using namespace cleave::cli;
  cleave::os::prepare_output();

  CLI::App app("Rewrites ONNX models so that your engine runs them, with the same results.",
               "cleave");
  app.set_version_flag("--version", "cleave " CLEAVE_VERSION);
  app.allow_windows_style_options(false);  // It would take /data/model.onnx for an option.
  app.require_subcommand(0, 1);
  Exit exit = Exit::kDone;
  add_lower_commands(app, exit);
  add_verify_command(app, exit);
  add_kernel_command(app, exit);
  add_targets_command(app, exit);
  app.footer(
      "Examples:\n"
      "  cleave check model.onnx                 see what lowering would do\n"
      "  cleave lower model.onnx -o lowered.onnx --verify\n\n"
      "Exit status: 0 done; 1 something remains or differs; 2 bad input, and nothing is written.");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::ParseError& error) {
    exit = app.exit(error) == 0 ? Exit::kDone : Exit::kRefused;
  }
  finish_printing();
  return static_cast<int>(exit);
}
