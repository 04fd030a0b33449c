#include "verify/rounding.h"

#include <algorithm>
#include <random>
#include <utility>

#include "arrays/numbers.h"
#include "verify/editor.h"

namespace cleave::verification {
namespace {

/// Whether the node makes tensors by itself, as opposed to lists or results of other nodes.
bool is_step(const Model& model, const Node& node) {
  const bool makes_container = node.op.starts_with("Optional") || node.is("SplitToSequence") ||
                               (node.op.starts_with("Sequence") && !node.is("SequenceAt"));
  return !makes_container && !node.is("Identity") && !node.is("Constant") &&
         node.domain != "ai.onnx.ml" && node.subgraphs().empty() && !callee(model, node);
}

}  // namespace

bool mentions(const Model& model, ElementType type) {
  const auto is_declared = [&](const Declaration& found) { return found.type.element == type; };
  const auto is_cast = [&](const Node& node) {
    return node.is("Cast") && node.integer("to") == static_cast<int64_t>(type);
  };
  return std::ranges::any_of(model.declarations, is_declared) ||
         std::ranges::count(model.tensors, type, &StoredTensor::type) > 0 ||
         std::ranges::any_of(model.nodes, is_cast);
}

double optimizer_tolerance(const Model& model) {
  const bool is_coarse =
      mentions(model, ElementType::kFloat16) || mentions(model, ElementType::kBfloat16) ||
      std::ranges::any_of(model.nodes, [](const Node& node) {
        return node.op.ends_with("QuantizeLinear") || node.op == "DequantizeLinear";
      });
  return is_coarse ? 0.02 : 0.001;
}

std::string rounding_each_step(std::string encoded) {
  Editor editor(std::move(encoded));
  for (Graph& graph : editor.model().graphs) {
    for (Node* node : std::exchange(graph.nodes, {})) {
      graph.nodes.push_back(node);
      if (!is_step(editor.model(), *node)) continue;
      for (Value*& output : node->outputs) {
        if (!output) continue;
        Value* result = std::exchange(output, editor.add_value(graph));
        // A single one, between float32 neighbours, would itself be computed in float32.
        editor.add_node(graph, "Identity", {editor.add_node(graph, "Identity", {output})}, {},
                        result);
      }
    }
  }
  return editor.finish();
}

Values jittered(Values values, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (auto& [name, datum] : values) {
    for (Array& array : datum.items) {
      const std::optional<FloatFormat> format = float_format(array.type);
      if (!format) continue;
      const uint64_t last_bits = format->bytes() == 2 ? 0x01 : 0x1f;
      for (size_t at = 0; at < array.bytes.size(); at += format->bytes()) {
        if (float_value(*format, std::string_view(array.bytes).substr(at, format->bytes())) == 0.0)
          continue;
        array.bytes[at] = static_cast<char>(array.bytes[at] ^ (random() & last_bits));
      }
    }
  }
  return values;
}

}  // namespace cleave::verification
