#include "graph/prune.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace cleave::ir {
namespace {

// A Loop reads (trips, condition, carried...) and gives (carried..., scanned...). Its body reads
// (counter, condition, carried...) and gives (condition, carried..., scanned...).
constexpr size_t kLoopPrefix = 2;

bool is_droppable(const Value* value) { return value && value->is_droppable; }

/// Where the ports that belong to one output of a Loop or If are.
struct PortIndices {
  PortIndices(const Node& node, size_t output)
      : result(node.is("Loop") ? output + 1 : output),
        operand(output + kLoopPrefix),
        is_carried(node.is("Loop") && operand < node.inputs.size()) {}

  size_t result;   ///< Among a subgraph's outputs.
  size_t operand;  ///< Among the node's inputs and the body's inputs.
  bool is_carried;
};

template <typename Item>
void erase_at(std::vector<Item>& items, size_t index) {
  items.erase(items.begin() + static_cast<ptrdiff_t>(index));
}

class Pruner {
 public:
  explicit Pruner(const Model& model) : live_(model.values.size()) {}

  void find_live(const Graph& main) {
    enter(main, {});
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      if (value->producer) reach(*value->producer);
      if (const auto tied = ties_.find(value); tied != ties_.end()) {
        for (const Value* other : tied->second) mark(other);
      }
    }
  }

  void sweep(Graph& graph) {
    std::erase_if(graph.nodes, [&](const Node* node) { return !reached_.contains(node); });
    for (Node* node : graph.nodes) {
      for (size_t i = node->outputs.size(); i-- > 0;) {
        if (is_droppable(node->outputs[i]) && !is_live(node->outputs[i])) drop_output(*node, i);
      }
      for (Graph* subgraph : node->subgraphs()) sweep(*subgraph);
    }
    std::erase_if(graph.initializers,
                  [&](const Initializer& item) { return !is_live(item.value); });
    std::erase_if(graph.annotations, [&](const Port& port) { return !is_live(port.value); });
  }

 private:
  using Indices = std::unordered_set<size_t>;

  bool is_live(const Value* value) const { return live_[value->id]; }

  void mark(const Value* value) {
    if (!value || is_live(value)) return;
    live_[value->id] = true;
    pending_.push_back(value);
  }

  void enter(const Graph& graph, const Indices& droppable_results,
             const Indices& droppable_inputs = {}) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (!droppable_inputs.contains(i)) mark(graph.inputs[i].value);
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      if (!droppable_results.contains(i)) mark(graph.outputs[i].value);
    }
    for (const Initializer& initializer : graph.initializers) {
      if (initializer.keep_if_unused) mark(initializer.value);
    }
    for (const Node* node : graph.nodes) {
      if (node->keep_if_unused) reach(*node);
    }
  }

  /// Marks what the node always needs, and ties the rest to the outputs that need it.
  void reach(const Node& node) {
    if (!reached_.insert(&node).second) return;
    const std::vector<Graph*> subgraphs = node.subgraphs();
    Indices results;
    Indices operands;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const Value* output = node.outputs[i];
      if (!is_droppable(output)) {
        mark(output);
        continue;
      }
      const PortIndices at(node, i);
      std::vector<const Value*>& needs = ties_[output];
      results.insert(at.result);
      for (const Graph* graph : subgraphs) needs.push_back(graph->outputs[at.result].value);
      if (!at.is_carried) continue;
      operands.insert(at.operand);
      needs.push_back(node.inputs[at.operand]);
      ties_[subgraphs.front()->inputs[at.operand].value].push_back(output);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!operands.contains(i)) mark(node.inputs[i]);
    }
    for (const Graph* graph : subgraphs) enter(*graph, results, operands);
  }

  static void drop_output(Node& node, size_t output) {
    const PortIndices at(node, output);
    erase_at(node.outputs, output);
    if (at.is_carried) erase_at(node.inputs, at.operand);
    for (Graph* graph : node.subgraphs()) {
      erase_at(graph->outputs, at.result);
      if (at.is_carried) erase_at(graph->inputs, at.operand);
    }
  }

  std::vector<bool> live_;
  std::vector<const Value*> pending_;
  std::unordered_set<const Node*> reached_;
  std::unordered_map<const Value*, std::vector<const Value*>> ties_;
};

}  // namespace

void prune(Model& model) {
  Pruner pruner(model);
  pruner.find_live(*model.graph);
  pruner.sweep(*model.graph);
}

}  // namespace cleave::ir
