// A model whose opset is too new for the target gets the newest that it reads, if each node means
// the same there. The nodes are first given a spelling that holds in both opsets, so that the rest
// can keep the model's own.
#include <fmt/format.h>

#include <algorithm>

#include "passes/legalize/legality.h"
#include "passes/legalize/legalize.h"

namespace cleave::legalize {
namespace {

using enum ElementType;

/// The opset from which `kChanges` and `kSettings` are complete.
constexpr int64_t kOldestListed = 19;

/// A type that is not known may be any.
template <size_t Index, ElementType... Types>
bool reads(Workspace& workspace, const Node& node) {
  const ElementType type = workspace.facts[node.input(Index)].type;
  return node.input(Index) && (type == kUndefined || ((type == Types) || ...));
}

bool rounds_up(Workspace&, const Node& node) { return node.integer("ceil_mode").value_or(0) != 0; }

bool scales_by_another_type(Workspace& workspace, const Node& node) {
  return workspace.facts[node.input(0)].type != workspace.facts[node.input(1)].type;
}

bool samples_in_a_new_way(Workspace& workspace, const Node& node) {
  const Attribute* mode = node.find("mode");
  return workspace.facts[node.input(0)].rank() != 4 || (mode && mode->text != "nearest");
}

bool floors_floats(Workspace& workspace, const Node& mod) {
  return mod.integer("fmod") != 1 && reads<0, kFloat16, kFloat32, kFloat64>(workspace, mod);
}

bool multiplies_no_matrix(Workspace& workspace, const Node& gemm) {
  return workspace.facts[gemm.input(0)].rank() != 2;
}

struct Change {
  std::string_view op;
  int64_t opset;
  bool (*affects)(Workspace&, const Node&) = nullptr;  ///< Null if it may affect any node.
};

// The operators that an opset adds or changes, but for new attributes and for types from bfloat16
// on.
constexpr Change kChanges[] = {
    {"AffineGrid", 20},
    {"DFT", 20},
    {"Gelu", 20},
    {"GridSample", 20, samples_in_a_new_way},
    {"ImageDecoder", 20},
    {"IsInf", 20, reads<0, kFloat16>},
    {"ReduceMax", 20, reads<0, kBool>},
    {"ReduceMin", 20, reads<0, kBool>},
    {"RegexFullMatch", 20},
    {"StringConcat", 20},
    {"StringSplit", 20},
    {"DequantizeLinear", 21, reads<0, kInt16, kUint16>},
    {"GroupNormalization", 21},
    {"QLinearMatMul", 21, reads<1, kFloat16>},
    {"QuantizeLinear", 21, reads<2, kInt16, kUint16>},
    {"AveragePool", 22, rounds_up},
    {"LpPool", 22, rounds_up},
    {"MaxPool", 22, rounds_up},
    {"Attention", 23},
    {"QuantizeLinear", 23, scales_by_another_type},
    {"RMSNormalization", 23},
    {"RotaryEmbedding", 23},
    {"Attention", 24},
    {"Swish", 24},
    {"TensorScatter", 24},
    {"Attention", 25},
    {"BitCast", 26},
    {"CumProd", 26},
    {"CausalConvWithState", 27},
    {"LinearAttention", 27},
    {"Range", 27, reads<0, kFloat16>},
    {"BitShift", 28, reads<0, kInt8, kInt16, kInt32, kInt64>},
    {"Celu", 28, reads<0, kFloat16, kFloat64>},
    {"Mod", 28, floors_floats},
    {"SwiGLU", 28},
    {"CausalConvWithState", 29},
    {"DequantizePacked", 29},
    {"Expm1", 29},
    {"GatherND", 29, reads<1, kInt32>},
    {"GeGLU", 29},
    {"Gemm", 29, multiplies_no_matrix},
    {"GroupedMatMul", 29},
    {"HammingWindow", 29},
    {"LinearAttention", 29},
    {"Log1p", 29},
    {"LogCumSumExp", 29},
    {"MeanVarianceNormalization", 29},
    {"Pack", 29},
    {"ScatterND", 29, reads<1, kInt32>},
    {"Unpack", 29},
};

/// An attribute that an opset adds or respells, and the value with which it can be left out.
struct Setting {
  std::string_view op;
  int64_t opset;
  std::string_view name;
  std::string_view text{};
  int64_t integer = 0;
};

constexpr Setting kSettings[] = {
    {"GridSample", 20, "mode", "linear"},     {"DequantizeLinear", 21, "block_size"},
    {"QuantizeLinear", 21, "block_size"},     {"QuantizeLinear", 21, "output_dtype"},
    {"DequantizeLinear", 23, "output_dtype"}, {"QuantizeLinear", 23, "precision"},
    {"Cast", 24, "round_mode", "up"},         {"CastLike", 24, "round_mode", "up"},
    {"Range", 27, "stash_type", "", 1},       {"SpaceToDepth", 28, "mode", "DCR"},
};

/// Whether an entry is about the node, and about an opset that the model has and the target lacks.
bool is_between(const Workspace& workspace, const Node& node, const auto& entry) {
  return workspace.target.repertoire.highest_opset < entry.opset &&
         entry.opset <= workspace.opset && node.is(entry.op);
}

bool is_default(const Attribute& attribute, const Setting& setting) {
  return attribute.text == setting.text && attribute.integer == setting.integer;
}

/// Operators have gained these types one by one, in nearly every opset.
bool has_recent_type(Workspace& workspace, const Node& node) {
  const auto is_recent = [&](const Value* value) {
    return workspace.facts[value].type >= kBfloat16;
  };
  return std::ranges::any_of(node.inputs, is_recent) ||
         std::ranges::any_of(node.outputs, is_recent);
}

bool is_too_new(Workspace& workspace, const Node& node) {
  if (!node.is_standard() || !wants_lower_opset(workspace)) return false;
  const auto is_changed = [&](const Change& change) {
    return is_between(workspace, node, change) &&
           (!change.affects || change.affects(workspace, node));
  };
  const auto is_set = [&](const Setting& setting) {
    const Attribute* given =
        is_between(workspace, node, setting) ? node.find(setting.name) : nullptr;
    // GridSample's other modes are for `kChanges` to judge.
    return given && (!node.is("GridSample") || is_default(*given, setting));
  };
  return has_recent_type(workspace, node) || std::ranges::any_of(kChanges, is_changed) ||
         std::ranges::any_of(kSettings, is_set);
}

Edited without_defaults(Builder& b, Node& node) {
  const size_t dropped = std::erase_if(node.attributes, [&](const Attribute* attribute) {
    return std::ranges::any_of(kSettings, [&](const Setting& setting) {
      return is_between(b.workspace(), node, setting) && attribute->name == setting.name &&
             is_default(*attribute, setting);
    });
  });
  if (dropped == 0) return std::nullopt;
  b.put_back(node);
  return node.outputs;
}

Edited reduce_as_numbers(Builder& b, Node& node) {
  if (!(node.is("ReduceMax") || node.is("ReduceMin")) || node.outputs.size() != 1 ||
      b.facts(node.input(0)).type != kBool) {
    return std::nullopt;
  }
  // The maximum of no numbers is not 0.
  const std::optional<Shape>& shape = b.facts(node.input(0)).shape;
  if (!shape || !std::ranges::all_of(*shape, [&](Dim dim) { return b.dims().is_positive(dim); })) {
    return std::nullopt;
  }
  std::vector<Value*> inputs = node.inputs;
  inputs[0] = b.op("Cast", {inputs[0]}, {{"to", static_cast<int64_t>(kFloat32)}});
  Value* extreme =
      b.unshared_op(node.op, std::move(inputs),
                    {{"keepdims", node.integer("keepdims").value_or(1)},
                     {"noop_with_empty_axes", node.integer("noop_with_empty_axes").value_or(0)}});
  return {{b.unshared_op("Cast", {extreme}, {{"to", static_cast<int64_t>(kBool)}})}};
}

/// onnxruntime had the operator in its own domain first, and runs both with one kernel on float32.
Edited as_vendor_gelu(Builder& b, Node& node) {
  const Attribute* approximate = node.find("approximate");
  if (!node.is("Gelu") || (approximate && approximate->text != "none") ||
      b.facts(node.input(0)).type != kFloat32 || b.target().repertoire.operators.empty() ||
      !b.target().repertoire.has_operator("com.microsoft.Gelu")) {
    return std::nullopt;
  }
  node.domain = "com.microsoft";
  node.attributes.clear();
  Model& model = b.workspace().model;
  if (!model.opsets.contains(node.domain)) model.added_opsets.emplace(node.domain, 1);
  b.put_back(node);
  return node.outputs;
}

}  // namespace

bool wants_lower_opset(const Workspace& workspace) {
  const int64_t highest = workspace.target.repertoire.highest_opset;
  // A function that stays has imports of its own, which must agree with the model's.
  return kOldestListed <= highest && highest < workspace.opset && workspace.opset <= kNewestOpset &&
         workspace.model.functions.empty();
}

std::optional<Limit> opset_limit(const Target& target) {
  const int64_t highest = target.repertoire.highest_opset;
  if (highest >= kNewestOpset) return std::nullopt;
  return Limit{
      .is_broken_by = is_too_new,
      .rewrites = {without_defaults, reduce_as_numbers, as_vendor_gelu},
      .complaint = {"target.opset", "",
                    fmt::format("it reads opsets up to {}, which cannot say the same", highest),
                    fmt::format("export the model at opset {}", highest)},
      .describe = [](Workspace& workspace, const Node& node) {
        return fmt::format("this {} of opset {}", node.op, workspace.opset);
      }};
}

std::optional<Diagnostic> lower_opset(Workspace& workspace) {
  bool can_lower = wants_lower_opset(workspace);
  if (!can_lower) return std::nullopt;
  for_each_node(*workspace.model.graph,
                [&](const Node& node) { can_lower &= !is_too_new(workspace, node); });
  if (!can_lower) return std::nullopt;
  const int64_t highest = workspace.target.repertoire.highest_opset;
  workspace.model.opsets[""] = workspace.model.added_opsets[""] = highest;
  return Diagnostic{"note.opset",
                    fmt::format("the opset is lowered from {} to {}", workspace.opset, highest),
                    fmt::format("{} reads no newer one, and each node means the same in both",
                                workspace.target.name),
                    ""};
}

}  // namespace cleave::legalize
