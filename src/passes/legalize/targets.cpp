#include "cleave/targets.h"

#include <fmt/format.h>

#include "base/suggest.h"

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
     .loops = false,
     .shape_arithmetic = false},
    // It reads num_outputs as equal parts once the axis is symbolic, and an empty constant as a
    // scalar. After no trips, a scan output still holds the last run's values.
    {.name = "openvino",
     .engine = "OpenVINO 2026.5",
     .num_outputs = false,
     .zero_trips = false,
     .empty_constants = false},
    {.name = "tract",
     .engine = "tract 0.23",
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .shape_arithmetic = false},
    // Its parser's docs/operators.md rules out scan outputs of dynamic length, and growing tensors.
    {.name = "tensorrt",
     .engine = "TensorRT, through its ONNX parser",
     .is_tested = false,
     .scan_outputs = false},
    // From the provider's split_op_builder.cc; it has no builder for Loop or If.
    {.name = "coreml",
     .engine = "Core ML, through onnxruntime's provider",
     .is_tested = false,
     .empty_pieces = false,
     .one_output_split = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false,
     .shape_arithmetic = false},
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
