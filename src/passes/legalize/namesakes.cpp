// onnxruntime takes dimensions of one name to be equal when it plans which tensors share a buffer,
// and fails if they are not. Where a rewrite gives it a new pair of such tensors, one input is read
// through Reshape(x, Shape(x)). That copies nothing, and engines with symbolic shapes see through.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "emit/ops.h"
#include "emit/types.h"
#include "passes/legalize/legalize.h"
#include "rewrite/edit.h"

namespace cleave::legalize {
namespace {

/// A shape as the planner sees it: each extent a number, or else a name.
using Spelling = std::vector<std::pair<int64_t, std::string>>;

std::optional<Spelling> spelling_of(const Dims& dims, const Shape& shape) {
  Spelling spelling;
  for (const Dim dim : shape) {
    spelling.emplace_back(dim.offset, dims.name_of(dim));
    if (!dim.constant() && spelling.back().second.empty()) return std::nullopt;
  }
  return spelling;
}

/// Adds the extents that must lose their names for no two tensors of the graph to be mistaken.
void find_mistakable(Inference& facts, const Graph& graph, std::set<Dim>& extents) {
  struct Lookalikes {
    std::vector<const Shape*> shapes;
    bool is_new = false;
  };
  std::map<std::pair<size_t, Spelling>, Lookalikes> groups;
  for (const Node* node : graph.nodes) {
    for (const Graph* subgraph : node->subgraphs()) find_mistakable(facts, *subgraph, extents);
    for (const Value* value : node->outputs) {
      const Facts& known = facts[value];
      if (!known.shape || value->is_output) continue;
      std::optional<Spelling> spelling = spelling_of(facts.dims(), *known.shape);
      if (!spelling) continue;
      Lookalikes& group = groups[{byte_width(known.type), *std::move(spelling)}];
      group.shapes.push_back(&*known.shape);
      group.is_new |= value->follows_rewrite;
    }
  }
  for (const auto& [spelling, group] : groups) {
    if (!group.is_new) continue;
    for (const Shape* shape : group.shapes) {
      for (size_t i = 0; i < shape->size(); ++i) {
        if ((*shape)[i] != (*group.shapes.front())[i]) extents.insert((*shape)[i]);
      }
    }
  }
}

}  // namespace

bool separate_namesakes(Workspace& workspace) {
  Graph& main = *workspace.model.graph;
  Inference& facts = workspace.facts;
  std::set<Dim> extents;
  find_mistakable(facts, main, extents);
  std::unordered_map<const Value*, Value*> nameless;
  for (const Port& input : main.inputs) {
    const Shape shape = facts[input.value].shape.value_or(Shape{});
    if (std::ranges::any_of(shape, [&](Dim dim) { return extents.contains(dim); })) {
      nameless.emplace(input.value, nullptr);
    }
  }
  const auto is_picked = [&](const Value* value) { return nameless.contains(value); };
  return edit_nodes(
      workspace, [&](const Node& node) { return std::ranges::any_of(node.inputs, is_picked); },
      [&](Builder& b, Node& node) -> Edited {
        for (Value*& input : node.inputs) {
          if (!is_picked(input)) continue;
          Value*& copy = nameless[input];
          if (!copy) {
            Builder& home = b.outermost({input});
            copy = home.unshared_op("Reshape", {input, home.unshared_op("Shape", {input})});
            const StoredType numbers = type_from_facts(facts, input, false);
            main.annotations.push_back({copy, add_declaration(workspace.model, numbers, nullptr)});
          }
          input = copy;
        }
        b.put_back(node);
        return node.outputs;
      });
}

}  // namespace cleave::legalize
