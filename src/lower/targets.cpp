#include "cleave/targets.h"

#include <fmt/format.h>

#include "lower/suggest.h"

namespace cleave {
namespace {

constexpr Target kTargets[] = {
    {.name = "onnx", .engine = "any engine that runs all of ONNX but sequences"},
    // WebGPU promises a shader only 8 storage buffers, and a node takes one for each tensor.
    {.name = "webgpu",
     .engine = "onnxruntime-web 1.31",
     .max_split_outputs = 7,
     .max_concat_inputs = 7},
    {.name = "tvm",
     .engine = "Apache TVM 0.27, through Relax",
     .empty_pieces = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false},
    {.name = "openvino", .engine = "OpenVINO 2026.5"},
    {.name = "tract",
     .engine = "tract 0.23",
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false},
    {.name = "tensorrt", .engine = "TensorRT 10, through its ONNX parser", .is_tested = false},
    {.name = "coreml",
     .engine = "Core ML, through onnxruntime's provider",
     .is_tested = false,
     .empty_pieces = false,
     .one_output_split = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

Result<Target> find_target(std::string_view name) {
  std::set<std::string> names;
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
    names.emplace(target.name);
  }
  return Diagnostic{"option.unknown-target", fmt::format("there is no target '{}'", name),
                    "a target is a row of the table that `cleave targets` prints",
                    suggest(name, names)};
}

}  // namespace cleave
