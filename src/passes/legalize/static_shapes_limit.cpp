// A compiler that plans its memory ahead needs each shape as a constant, and reads it in the file.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "emit/types.h"
#include "passes/legalize/legality.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/open_shapes.h"

namespace cleave::legalize {
namespace {

class ShapeWriter {
 public:
  explicit ShapeWriter(Workspace& workspace) : workspace_(workspace) {}

  bool write(Graph& graph) {
    std::unordered_set<const Value*> declared;
    for (std::vector<Port>* ports : {&graph.outputs, &graph.annotations}) {
      for (Port& port : *ports) {
        declared.insert(port.value);
        if (!can_declare(port.value) || states_shape(port)) continue;
        port.declaration = add_declaration(workspace_.model, type_of(port.value), port.declaration);
        has_changed_ = true;
      }
    }
    for (const Node* node : graph.nodes) {
      for (Graph* subgraph : node->subgraphs()) write(*subgraph);
      for (Value* output : node->outputs) {
        if (!can_declare(output) || declared.contains(output)) continue;
        graph.annotations.push_back({output, shared_declaration(output)});
        has_changed_ = true;
      }
    }
    return has_changed_;
  }

 private:
  /// ONNX's checker refuses a right shape where its own inference finds a wrong one.
  bool can_declare(const Value* value) const {
    const Facts& facts = workspace_.facts[value];
    if (facts.type == ElementType::kUndefined || !is_static(facts.shape)) return false;
    const auto check = workspace_.load_checks.find(value->producer);
    return check == workspace_.load_checks.end() || check->second != LoadCheck::kMisjudges;
  }

  bool states_shape(const Port& port) const {
    const StoredType& type = port.declaration->type;
    return type.shape && std::ranges::equal(*type.shape, *workspace_.facts[port.value].shape, {},
                                            &StoredDim::value, &Dim::constant);
  }

  StoredType type_of(const Value* value) const {
    return type_from_facts(workspace_.facts, value, false);
  }

  const Declaration* shared_declaration(const Value* value) {
    const Facts& facts = workspace_.facts[value];
    const Declaration*& declaration = declarations_[{facts.type, *facts.shape}];
    if (!declaration) declaration = add_declaration(workspace_.model, type_of(value), nullptr);
    return declaration;
  }

  Workspace& workspace_;
  std::map<std::pair<ElementType, Shape>, const Declaration*> declarations_;
  bool has_changed_ = false;
};

void explain_open_shapes(Workspace& workspace) {
  const Legality legality(workspace.target);
  std::optional<OpenShapes> shapes;
  for_each_node(*workspace.model.graph, [&](const Node& node) {
    // A node that holds a subgraph answers for the shapes in it.
    const Node* owner = node.graph->owner;
    if (!has_open_shape(workspace, node) || (owner && !workspace.is_legal(*owner))) return;
    const Limit* limit = legality.broken_limit(workspace, node);
    if (!limit || !limit->is_inherited) return;
    if (!shapes) shapes.emplace(workspace);
    if (auto cause = shapes->explain(node)) workspace.obstacles.emplace(&node, *std::move(cause));
  });
}

}  // namespace

bool write_static_shapes(Workspace& workspace) {
  if (workspace.target.dynamic_shapes) return false;
  explain_open_shapes(workspace);
  return ShapeWriter(workspace).write(*workspace.model.graph);
}

std::optional<Limit> static_shapes_limit(const Target& target) {
  if (target.dynamic_shapes) return std::nullopt;
  return Limit{.is_broken_by = has_open_shape,
               .complaint = {"target.dynamic-shape", "this node", "its shape is not a constant",
                             "fix the shapes of its inputs"},
               .is_inherited = true};
}

}  // namespace cleave::legalize
