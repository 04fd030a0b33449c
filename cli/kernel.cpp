// `cleave kernel`: writes one split as a WebGPU kernel package.
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>

#include "base/element_table.h"
#include "base/text.h"
#include "cleave/rules.h"
#include "command.h"
#include "webgpu/package.h"

namespace cleave::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  webgpu::PackageRequest request;
  std::string dtype;
  int64_t axis = 0;
  std::vector<int64_t> sizes;
  std::optional<int64_t> num_outputs;
  std::optional<int64_t> chunk;
  fs::path folder;
};

std::map<std::string, ElementType> fixed_width_types() {
  std::map<std::string, ElementType> types;
  for (const ElementInfo& info : element_table()) {
    if (byte_width(info.type) > 0) types.emplace(info.name, info.type);
  }
  return types;
}

Result<Cut> cut_of(const Arguments& arguments) {
  const std::vector<int64_t>& shape = arguments.request.shape;
  if (arguments.chunk) {
    const SplitArgument scalar{std::span(&*arguments.chunk, 1), 0};
    return resolve(SplitToSequence{arguments.axis, scalar}, shape);
  }
  Split op{.axis = arguments.axis, .num_outputs = arguments.num_outputs};
  if (!arguments.sizes.empty()) op.split = SplitArgument{arguments.sizes};
  return resolve(op, shape);
}

/// Fills a new or empty folder, or leaves no file in it.
Status write(const webgpu::Package& package, const fs::path& folder) {
  const auto refusal = [&](std::string what) {
    return Diagnostic{"file.unwritable", std::move(what),
                      "a package needs a folder to itself, and replaces no file",
                      "name a new or empty folder that you may write to", folder.string()};
  };
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return refusal("the folder cannot be made: " + error.message());
  if (!fs::is_empty(folder, error)) return refusal("the folder is not empty");
  for (const auto& [name, contents] : package) {
    std::ofstream file(folder / name, std::ios::binary);
    file << contents;
    file.close();
    if (file) continue;
    const std::string what = fmt::format("{} cannot be written: {}", name, std::strerror(errno));
    for (const auto& entry : package) fs::remove(folder / entry.first, error);
    return refusal(what);
  }
  return {};
}

Exit run(const Arguments& arguments) {
  Result<Cut> cut = cut_of(arguments);
  if (!cut) return refuse(cut.error());
  webgpu::PackageRequest request = arguments.request;
  request.op = arguments.chunk ? "SplitToSequence" : "Split";
  request.type = fixed_width_types().at(arguments.dtype);
  request.cut = *std::move(cut);
  const Result<webgpu::Package> package = webgpu::make_package(request);
  if (!package) {
    Diagnostic error = package.error();
    if (error.code == "webgpu.too-large")
      error.how = "raise --max-buffer-size, if the device allows";
    return refuse(error);
  }
  if (const Status written = write(*package, arguments.folder); !written) {
    return refuse(written.error());
  }
  print(fmt::format("Wrote a {} of {} {} into pieces of {} to {}:\n", request.op, arguments.dtype,
                    list_text(request.shape), list_text(request.cut.pieces.sizes()),
                    printable(arguments.folder.string())));
  for (const auto& entry : *package) print(fmt::format("  {}\n", entry.first));
  return Exit::kDone;
}

}  // namespace

void add_kernel_command(CLI::App& app, Exit& exit) {
  const auto arguments = std::make_shared<Arguments>();
  webgpu::PackageRequest& request = arguments->request;
  CLI::App& command = *app.add_subcommand("kernel", "Write one split as a WebGPU kernel package");
  add_numbers(command, "--shape", request.shape, "The input's extents")->required();
  command.add_option("--dtype", arguments->dtype, "The element type, by its NumPy name")
      ->check(CLI::IsMember(fixed_width_types()).description(""))
      ->required();
  command.add_option("--axis", arguments->axis, "The axis to cut")
      ->check(decimal())
      ->capture_default_str();
  CLI::App& cuts = *command.add_option_group("Cuts")->require_option(1);
  add_numbers(cuts, "--sizes", arguments->sizes, "The size of each piece");
  cuts.add_option("--num-outputs", arguments->num_outputs, "Equal pieces; the last may be short")
      ->check(decimal());
  cuts.add_option("--chunk", arguments->chunk, "Pieces of this size, as SplitToSequence cuts them")
      ->check(decimal());
  command.add_flag("--separate-outputs", request.separate_outputs,
                   "Give each piece its own buffer");
  command
      .add_option("--max-buffer-size", request.limits.buffer_bytes,
                  "The device's maxBufferSize, for a larger tensor")
      ->capture_default_str()
      ->check(decimal())
      ->check(CLI::Range(request.limits.buffer_bytes, uint64_t{4} << 30U));
  command.add_option("-o,--output", arguments->folder, "A new or empty folder")->required();
  command.footer(
      "Example:\n"
      "  cleave kernel --shape 1,512,2304 --dtype float16 --axis 2 --sizes 768,768,768 -o qkv");
  command.callback([arguments, &exit] { exit = run(*arguments); });
}

}  // namespace cleave::cli
