#include "graph/names.h"

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>

namespace cleave::ir {
namespace {

class Namespace {
 public:
  void reserve(const std::string& name) { suffixes_.try_emplace(name, 0); }

  std::string fresh(const std::string& hint) {
    const auto [entry, is_new] = suffixes_.try_emplace(hint, 0);
    size_t& suffix = entry->second;
    std::string name = hint;
    for (bool is_free = is_new; !is_free; is_free = suffixes_.try_emplace(name, 0).second) {
      name = fmt::format("{}_{}", hint, ++suffix);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, size_t> suffixes_;  // The last suffix tried for each name.
};

std::vector<Value*> defined_values(const Graph& graph) {
  std::vector<Value*> values;
  values.reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());
  for (const Port& input : graph.inputs) values.push_back(input.value);
  for (const Initializer& initializer : graph.initializers) values.push_back(initializer.value);
  for (const Node* node : graph.nodes) {
    for (Value* output : node->outputs) {
      if (output) values.push_back(output);
    }
  }
  return values;
}

class Namer {
 public:
  explicit Namer(const Model& model) {
    for (const std::string& name : model.reserved_names) values_.reserve(name);
    reserve(*model.graph);
  }

  void assign(const Graph& graph) {
    for (Value* value : defined_values(graph)) {
      if (value->name_is_hint) value->name = values_.fresh(value->name);
      value->name_is_hint = false;
    }
    for (Node* node : graph.nodes) {
      if (node->name_is_hint && !node->name.empty()) node->name = nodes_.fresh(node->name);
      for (const Graph* subgraph : node->subgraphs()) assign(*subgraph);
    }
  }

 private:
  void reserve(const Graph& graph) {
    std::vector<Value*> own = defined_values(graph);
    for (Value* value : own) value->name_is_hint |= outer_.contains(value->name);
    std::erase_if(own, [](const Value* value) { return value->name_is_hint; });
    for (const Value* value : own) {
      values_.reserve(value->name);
      outer_.insert(value->name);
    }
    for (const Node* node : graph.nodes) {
      if (!node->name_is_hint) nodes_.reserve(node->name);
      for (const Graph* subgraph : node->subgraphs()) reserve(*subgraph);
    }
    for (const Value* value : own) outer_.erase(value->name);
  }

  Namespace values_;
  Namespace nodes_;
  std::unordered_set<std::string_view> outer_;
};

}  // namespace

void assign_names(Model& model) { Namer(model).assign(*model.graph); }

}  // namespace cleave::ir
