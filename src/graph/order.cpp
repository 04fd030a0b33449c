#include "graph/order.h"

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>

#include "base/refusal.h"

namespace cleave::ir {
namespace {

/// The inputs and then the captures, by one index.
Value* operand(const Node& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index]
                                    : node.captures[index - node.inputs.size()];
}

size_t operand_count(const Node& node) { return node.inputs.size() + node.captures.size(); }

void find_captures(Node& node, void (*link)(Graph&)) {
  node.captures.clear();
  std::unordered_set<const Value*> seen;
  for (Graph* subgraph : node.subgraphs()) {
    subgraph->owner = &node;
    link(*subgraph);
    const auto note = [&](Value* value) {
      if (value && value->graph != subgraph && seen.insert(value).second) {
        node.captures.push_back(value);
      }
    };
    for (const Node* inner : subgraph->nodes) {
      for (size_t i = 0; i < operand_count(*inner); ++i) note(operand(*inner, i));
    }
    for (const Port& output : subgraph->outputs) note(output.value);
  }
}

/// A depth-first walk with its own stack, since a chain of nodes can be very long.
void sort_nodes(Graph& graph) {
  enum class State { kNew, kWaiting, kPlaced };
  std::unordered_map<const Node*, State> states(graph.nodes.size());
  std::vector<Node*> sorted;
  std::vector<std::pair<Node*, size_t>> stack;
  for (Node* root : graph.nodes) {
    if (states[root] == State::kNew) stack.emplace_back(root, 0);
    while (!stack.empty()) {
      auto& [node, next] = stack.back();
      if (next == operand_count(*node)) {
        states[node] = State::kPlaced;
        sorted.push_back(node);
        stack.pop_back();
        continue;
      }
      states[node] = State::kWaiting;
      const Value* value = operand(*node, next++);
      if (!value || value->graph != &graph || !value->producer) continue;
      const State state = states[value->producer];
      if (state == State::kWaiting) {
        throw Refusal({"model.cycle", fmt::format("'{}' depends on itself", value->name),
                       "the nodes of a cycle cannot run in any order",
                       "export the model again; recurrence needs a Loop or Scan", "",
                       path_of(*node)});
      }
      if (state == State::kNew) stack.emplace_back(value->producer, 0);
    }
  }
  graph.nodes = std::move(sorted);
}

void find_readers(Graph& graph) {
  const auto reset = [](Value* value) {
    if (!value) return;
    value->readers.clear();
    value->is_output = false;
  };
  for (const Port& input : graph.inputs) reset(input.value);
  for (const Initializer& initializer : graph.initializers) reset(initializer.value);
  for (Node* node : graph.nodes) {
    for (Value* output : node->outputs) reset(output);
    for (size_t i = 0; i < operand_count(*node); ++i) {
      Value* value = operand(*node, i);
      if (value && value->graph == &graph) value->readers.push_back(node);
    }
  }
  for (const Port& output : graph.outputs) {
    if (output.value->graph == &graph) output.value->is_output = true;
  }
}

}  // namespace

void link_and_order(Graph& graph) {
  for (Node* node : graph.nodes) find_captures(*node, link_and_order);
  sort_nodes(graph);
  find_readers(graph);
}

void relink(Graph& graph) {
  for (Node* node : graph.nodes) find_captures(*node, relink);
  find_readers(graph);
}

}  // namespace cleave::ir
