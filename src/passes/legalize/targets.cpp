#include "cleave/targets.h"

#include <fmt/format.h>

#include "base/suggest.h"

namespace cleave {
namespace {

constexpr Repertoire kTvm{
#include "passes/legalize/repertoires/tvm.inc"
};
constexpr Repertoire kOpenvino{
#include "passes/legalize/repertoires/openvino.inc"
};
constexpr Repertoire kTract{
#include "passes/legalize/repertoires/tract.inc"
};
constexpr Repertoire kOpencv{
#include "passes/legalize/repertoires/opencv.inc"
};
constexpr Repertoire kIree{
#include "passes/legalize/repertoires/iree.inc"
};
constexpr Repertoire kMnn{
#include "passes/legalize/repertoires/mnn.inc"
};
constexpr Repertoire kQnn{
#include "passes/legalize/repertoires/qnn.inc"
};
constexpr Repertoire kRknn{
#include "passes/legalize/repertoires/rknn.inc"
};

// From docs/operators.md of the ONNX parser. Operators of other domains may have plug-ins.
constexpr Repertoire kTensorrt{
    .lowest_opset = 9,
    .highest_opset = 24,
    .types =
        "float32 uint8 int8 int32 int64 bool float16 float64 bfloat16 float8_e4m3fn int4 "
        "float4_e2m1fn",
    .gaps =
        "AffineGrid Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad "
        "Col2Im Compress ConvInteger DFT Det DynamicQuantizeLinear ImageDecoder MatMulInteger "
        "MaxRoiPool MaxUnpool MelWeightMatrix Multinomial NegativeLogLikelihoodLoss Optional "
        "OptionalGetElement OptionalHasElement QLinearConv QLinearMatMul RegexFullMatch "
        "SoftmaxCrossEntropyLoss StringConcat StringNormalizer StringSplit TfIdfVectorizer "
        "Unique CumSum:input1 LSTM:input_forget=1 LSTM:layout=1 OneHot:input1 "
        "Resize:antialias=1 Resize:mode=cubic ScatterND:reduction=add ScatterND:reduction=max "
        "ScatterND:reduction=min ScatterND:reduction=mul Squeeze:input1 TopK:sorted=0 "
        "Unsqueeze:input1"};

// Only the gaps in structure. Core ML's other operators change with each release and model format.
constexpr Repertoire kPlainGraphs{.gaps = "Optional OptionalGetElement OptionalHasElement Scan"};

constexpr Target kTargets[] = {
    {.name = "onnx", .engine = "any engine that runs all of ONNX but sequences"},
    {.name = "static",
     .engine = "any engine that wants fixed shapes and no control flow",
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false,
     .shape_arithmetic = false,
     .dynamic_shapes = false,
     .repertoire = kPlainGraphs},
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
     .shape_arithmetic = false,
     .branch_shapes = false,
     .branch_ranks = false,
     .repertoire = kTvm},
    // It reads num_outputs as equal parts once the axis is symbolic, and an empty constant as a
    // scalar. After no trips, a scan output still holds the last run's values.
    {.name = "openvino",
     .engine = "OpenVINO 2026.5",
     .num_outputs = false,
     .zero_trips = false,
     .empty_constants = false,
     .branch_ranks = false,
     .runtime_slices = false,
     .repertoire = kOpenvino},
    // An int64 from Shape or Cast has a type of its own there, which its API does not return.
    {.name = "tract",
     .engine = "tract 0.23",
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .scans_for_loops = true,
     .shape_arithmetic = false,
     .branch_shapes = false,
     .branch_ranks = false,
     .int64_handover = false,
     .repertoire = kTract},
    {.name = "opencv",
     .engine = "OpenCV 5.1",
     .scan_outputs = false,
     .loops = false,
     .shape_arithmetic = false,
     .repertoire = kOpencv},
    {.name = "iree",
     .engine = "IREE 3.14, for CPUs",
     .scan_outputs = false,
     .loops = false,
     .shape_arithmetic = false,
     .branch_ranks = false,
     .repertoire = kIree},
    {.name = "mnn",
     .engine = "MNN 3.6",
     .empty_pieces = false,
     .num_outputs = false,
     .shape_arithmetic = false,
     .empty_outputs = false,
     .repertoire = kMnn},
    {.name = "qnn",
     .engine = "Qualcomm's NPUs, through onnxruntime-qnn 2.7",
     .empty_pieces = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false,
     .shape_arithmetic = false,
     .dynamic_shapes = false,
     .max_rank = 5,
     .empty_tensors = false,
     .empty_outputs = false,
     .dynamic_split = false,
     .data_shapes = false,
     .folds_constants = true,
     .repertoire = kQnn},
    {.name = "rknn",
     .engine = "Rockchip's NPUs, through rknn-toolkit2 2.5",
     .empty_pieces = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false,
     .shape_arithmetic = false,
     .dynamic_shapes = false,
     .empty_tensors = false,
     .empty_outputs = false,
     .dynamic_split = false,
     .data_shapes = false,
     .folds_constants = true,
     .repertoire = kRknn},
    // Its parser's docs/operators.md also rules out scan outputs of dynamic length.
    {.name = "tensorrt",
     .engine = "TensorRT 10.15, through its ONNX parser",
     .is_tested = false,
     .scan_outputs = false,
     .branch_ranks = false,
     .carried_shapes = false,
     .repertoire = kTensorrt},
    // From the provider's helper.cc and split_op_builder.cc; it has no builder for Loop or If.
    {.name = "coreml",
     .engine = "Core ML, through onnxruntime's provider",
     .is_tested = false,
     .empty_pieces = false,
     .one_output_split = false,
     .runtime_sizes = false,
     .scan_outputs = false,
     .loops = false,
     .branches = false,
     .shape_arithmetic = false,
     .max_rank = 5,
     .empty_tensors = false,
     .empty_outputs = false,
     .dynamic_split = false,
     .folds_constants = true,
     .repertoire = kPlainGraphs},
};

bool has_word(std::string_view list, std::string_view word) {
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

}  // namespace

bool Repertoire::has_operator(std::string_view op) const {
  return (operators.empty() || has_word(operators, op)) && !has_gap(op);
}

bool Repertoire::has_type(ElementType type) const {
  return types.empty() || has_word(types, name_of(type));
}

bool Repertoire::has_gap(std::string_view gap) const {
  return !gaps.empty() && has_word(gaps, gap);
}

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
