#include "graph/model.h"

#include <fmt/format.h>

#include <algorithm>

namespace cleave::ir {

const Attribute* Node::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found == attributes.end() ? nullptr : *found;
}

std::optional<int64_t> Node::integer(std::string_view attribute) const {
  const Attribute* found = find(attribute);
  return found ? std::optional(found->integer) : std::nullopt;
}

const Graph* Node::subgraph(std::string_view attribute) const {
  const Attribute* found = find(attribute);
  return found && found->graphs.size() == 1 ? found->graphs.front() : nullptr;
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> all;
  for (const Attribute* attribute : attributes) {
    all.insert(all.end(), attribute->graphs.begin(), attribute->graphs.end());
  }
  return all;
}

Value* Model::add_value(Graph& owner, std::string name) {
  Value& value = values.emplace_back();
  value.id = values.size() - 1;
  value.name = std::move(name);
  value.graph = &owner;
  return &value;
}

int64_t Model::opset_of(const std::string& domain) const {
  const auto found = opsets.find(domain);
  return found == opsets.end() ? 0 : found->second;
}

void for_each_node(const Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node* node : graph.nodes) {
    visit(*node);
    for (const Graph* subgraph : node->subgraphs()) for_each_node(*subgraph, visit);
  }
}

std::string path_of(const Node& node) {
  if (node.source) return path_of(*node.source);
  std::string label = node.name;
  if (label.empty()) {
    const auto output = std::ranges::find_if(node.outputs, std::identity());
    label = fmt::format("{}({})", node.op, output == node.outputs.end() ? "" : (*output)->name);
  }
  const Graph& graph = *node.graph;
  if (!graph.role.empty()) label = fmt::format("{} > {}", graph.role, label);
  return graph.owner ? fmt::format("{} > {}", path_of(*graph.owner), label) : label;
}

}  // namespace cleave::ir
