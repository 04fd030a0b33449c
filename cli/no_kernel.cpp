// Takes the place of kernel.cpp in a build without WebGPU.
#include "command.h"

namespace cleave::cli {

void add_kernel_command(CLI::App& app, Exit& /*exit*/) {
  CLI::App& command = *app.add_subcommand("kernel")->group("")->prefix_command();
  command.set_help_flag();
  command.callback([] {
    throw CLI::ValidationError("kernel",
                               "this program was built without WebGPU; the one that `pip install` "
                               "builds on Linux has this command");
  });
}

}  // namespace cleave::cli
