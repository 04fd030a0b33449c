// The engine can have a node if it runs that node and all before it. From the outputs backwards,
// the rest then takes each node that it needs, until it meets one whose results can cross.
#include "passes/partition/sides.h"

#include <algorithm>
#include <utility>

#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"
#include "passes/sequences/kept.h"

namespace cleave::partition {
namespace {

/// Each element of their first output is one of their first input.
constexpr std::string_view kSelections[] = {
    "Compress", "Flatten", "Gather", "GatherElements", "GatherND", "Identity",  "ReduceMax",
    "Reshape",  "Slice",   "Split",  "Squeeze",        "TopK",     "Transpose", "Unsqueeze"};

class Chooser {
 public:
  Chooser(Workspace& workspace, const rewrite::Catalog& catalog)
      : workspace_(workspace), catalog_(catalog), graph_(*workspace.model.graph) {}

  Sides choose() {
    // Some limits hold only for outputs, and the engine's are not known yet.
    for (const Port& port : graph_.outputs) port.value->is_output = false;
    if (workspace_.target.repertoire.has_gap("Sigmoid:small")) bar_ranked_scores();
    Sides sides;
    do {
      bar_illegal_nodes();
      sides = {};
      fill_rest(sides);
      fill_engine(sides);
    } while (bar_repeated_draws(sides));
    for (const Port& port : graph_.outputs) port.value->is_output = true;
    return sides;
  }

 private:
  void bar_illegal_nodes() {
    const auto is_barred = [&](const Value* value) {
      return value && barred_.contains(value->producer);
    };
    for (const Node* node : graph_.nodes) {
      if (std::ranges::any_of(node->inputs, is_barred) ||
          std::ranges::any_of(node->captures, is_barred) || !runs_on_target(workspace_, *node)) {
        barred_.insert(node);
      }
    }
  }

  /// Scores from a coarse Sigmoid would come out of the rest in another order. Its input is finer.
  void bar_ranked_scores() {
    bar_illegal_nodes();
    std::unordered_set<const Value*> scores;
    for (size_t i = graph_.nodes.size(); i-- > 0;) {
      const Node* node = graph_.nodes[i];
      const bool is_ranked = std::ranges::any_of(
          node->outputs, [&](const Value* output) { return output && scores.contains(output); });
      if (barred_.contains(node) && node->is("TopK")) scores.insert(node->input(0));
      if (barred_.contains(node) && node->is("NonMaxSuppression")) scores.insert(node->input(1));
      if (!is_ranked || !node->is_standard()) continue;
      if (node->is("Sigmoid")) barred_.insert(node);
      if (node->is("Concat")) scores.insert(node->inputs.begin(), node->inputs.end());
      if (std::ranges::count(kSelections, node->op) > 0) scores.insert(node->input(0));
    }
  }

  /// A random node on both sides would give each its own numbers. Says whether there was one.
  bool bar_repeated_draws(const Sides& sides) {
    const size_t before = barred_.size();
    for (const Node* node : sides.engine.nodes) {
      if (sides.rest.nodes.contains(node) && is_random(*node)) barred_.insert(node);
    }
    return barred_.size() > before;
  }

  void fill_rest(Sides& sides) {
    for (const Port& port : graph_.outputs) sides.rest.needs.insert(port.value);
    for (size_t i = graph_.nodes.size(); i-- > 0;) {
      const Node& node = *graph_.nodes[i];
      const std::vector<Value*> wanted = needed_outputs(node, sides.rest);
      if (wanted.empty()) continue;
      if (barred_.contains(&node) || is_better_repeated(node) || !can_cross(node, wanted)) {
        sides.rest.add(node);
      } else {
        sides.crossing.insert(sides.crossing.end(), wanted.rbegin(), wanted.rend());
      }
    }
    std::ranges::reverse(sides.crossing);
  }

  void fill_engine(Sides& sides) const {
    sides.engine.needs.insert(sides.crossing.begin(), sides.crossing.end());
    for (size_t i = graph_.nodes.size(); i-- > 0;) {
      const Node& node = *graph_.nodes[i];
      if (!needed_outputs(node, sides.engine).empty()) sides.engine.add(node);
    }
  }

  static std::vector<Value*> needed_outputs(const Node& node, const Side& side) {
    std::vector<Value*> outputs = node.outputs;
    std::erase_if(outputs, [&](const Value* output) { return !side.needs.contains(output); });
    return outputs;
  }

  bool is_random(const Node& node) const { return catalog_.summary(node).has_randomness; }

  /// Constants do not cross. Nor does a dequantized tensor: the quantized one is smaller, and a
  /// runtime fuses DequantizeLinear with its readers. A copy is no work for an engine.
  bool is_better_repeated(const Node& node) const {
    if (legalize::is_copy(workspace_, node) || node.op == "DequantizeLinear") return true;
    // To repeat one of these, the whole tensor would have to cross.
    if (node.is("Shape") || node.is("Size")) return false;
    return !is_random(node) && legalize::dependence_of(workspace_, node) == Dependence::kConstants;
  }

  /// A port must be a tensor whose element type is known, and one that the engine can return.
  bool can_cross(const Node& node, const std::vector<Value*>& values) const {
    const auto can_be_port = [&](const Value* value) {
      const StoredType* type = value->stored ? &value->stored->type : nullptr;
      const ElementType element = workspace_.facts[value].type;
      if (element == ElementType::kInt64 && !workspace_.target.int64_handover) return false;
      // An engine that takes no scalar gives one as a list.
      if (workspace_.facts[value].rank() == 0 &&
          workspace_.target.repertoire.has_gap("input:rank0"))
        return false;
      return element != ElementType::kUndefined &&
             !(type && (type->is_sequence || type->is_optional));
    };
    if (!std::ranges::all_of(values, can_be_port)) return false;
    for (Value* value : values) value->is_output = true;
    const bool is_legal = workspace_.is_legal(node);
    for (Value* value : values) value->is_output = false;
    return is_legal;
  }

  Workspace& workspace_;
  const rewrite::Catalog& catalog_;
  const Graph& graph_;
  std::unordered_set<const Node*> barred_;  // From the engine.
};

}  // namespace

void Side::add(const Node& node) {
  nodes.insert(&node);
  needs.insert(node.inputs.begin(), node.inputs.end());
  needs.insert(node.captures.begin(), node.captures.end());
  needs.erase(nullptr);
}

bool runs_on_target(Workspace& workspace, const Node& node) {
  if (sequences::is_sequence_op(node) || !workspace.is_legal(node)) return false;
  return std::ranges::all_of(node.subgraphs(), [&](const Graph* graph) {
    return std::ranges::all_of(
        graph->nodes, [&](const Node* inner) { return runs_on_target(workspace, *inner); });
  });
}

Sides choose_sides(Workspace& workspace, const rewrite::Catalog& catalog) {
  return Chooser(workspace, catalog).choose();
}

}  // namespace cleave::partition
