#include "graph/order.h"

#include <fmt/format.h>

#include <algorithm>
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

/// The roots in order, each after what it needs of the graph. The walk has its own stack, since a
/// chain of nodes can be very long.
std::vector<Node*> depth_first(const Graph& graph, const std::vector<Node*>& roots) {
  enum class State { kNew, kWaiting, kPlaced };
  std::unordered_map<const Node*, State> states(graph.nodes.size());
  std::vector<Node*> sorted;
  std::vector<std::pair<Node*, size_t>> stack;
  for (Node* root : roots) {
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
  return sorted;
}

/// Sorts each run of made nodes by when the graph's outputs first need them.
void sort_made_nodes(Graph& graph) {
  std::vector<Node*> roots;
  for (const Port& output : graph.outputs) {
    const Value& value = *output.value;
    if (value.graph == &graph && value.producer) roots.push_back(value.producer);
  }
  // What no output needs is one of these, or serves one.
  for (Node* node : graph.nodes) {
    if (!node->is_made || node->keep_if_unused) roots.push_back(node);
  }
  roots.insert(roots.end(), graph.nodes.begin(), graph.nodes.end());
  std::unordered_map<const Node*, size_t> ranks(graph.nodes.size());
  for (const Node* node : depth_first(graph, roots)) ranks.emplace(node, ranks.size());

  const auto last = graph.nodes.end();
  for (auto start = graph.nodes.begin(), end = start; start != last; start = end) {
    start = std::ranges::find(start, last, true, &Node::is_made);
    end = std::ranges::find(start, last, false, &Node::is_made);
    std::ranges::sort(start, end, {}, [&](const Node* node) { return ranks[node]; });
  }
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
  graph.nodes = depth_first(graph, graph.nodes);
  find_readers(graph);
}

void relink(Graph& graph) {
  for (Node* node : graph.nodes) find_captures(*node, relink);
  find_readers(graph);
}

void settle_order(Graph& graph) {
  for (Node* node : graph.nodes) find_captures(*node, settle_order);
  sort_made_nodes(graph);
  find_readers(graph);
}

}  // namespace cleave::ir
