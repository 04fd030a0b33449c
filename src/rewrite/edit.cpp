#include "rewrite/edit.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace cleave::rewrite {
namespace {

class Editor {
 public:
  Editor(std::unordered_set<const Node*> wanted, std::function<Edited(Builder&, Node&)> edit)
      : wanted_(std::move(wanted)), edit_(std::move(edit)) {}

  bool has_edited() const { return has_edited_; }

  /// `b` adds to the graph that the nodes were taken from.
  void visit(Builder& b, const std::vector<Node*>& nodes) {
    for (Node* node : nodes) {
      for (Value*& input : node->inputs) input = current(input);
      for (Graph* graph : node->subgraphs()) {
        const std::vector<Node*> inner = std::exchange(graph->nodes, {});
        Builder inside(b, node->is("If") ? Builder::Nesting::kBranch : Builder::Nesting::kLoop,
                       graph);
        visit(inside, inner);
      }
      if (Value* twin = b.twin_of(*node); twin && !node->outputs[0]->is_output) {
        successors_[node->outputs[0]] = twin;
      } else if (!wanted_.contains(node) || !try_edit(b, *node)) {
        b.put_back(*node);
      }
    }
    for (Port& port : b.graph().outputs) port.value = current(port.value);
    for (Port& port : b.graph().annotations) {
      if (current(port.value)->name == port.value->name) port.value = current(port.value);
    }
  }

 private:
  Value* current(Value* value) const {
    const auto found = successors_.find(value);
    return found == successors_.end() ? value : found->second;
  }

  bool try_edit(Builder& b, Node& node) {
    b.workspace().source = node.source;
    const size_t first_new = b.workspace().model.values.size();
    const std::vector<Value*> outputs = node.outputs;
    const Edited results = edit_(b, node);
    if (!results) return false;
    std::unordered_set<const Value*> taken;
    for (size_t i = 0; i < outputs.size(); ++i) {
      Value* old = outputs[i];
      Value* result = (*results)[i];
      if (!old || result == old) continue;
      // Others may share a constant, or a value from before.
      const bool is_free = result->id >= first_new && result->graph == old->graph &&
                           !b.facts(result).constant && taken.insert(result).second;
      if (!is_free && old->is_output) result = b.unshared_op("Identity", {result});
      if (is_free || old->is_output) succeed(b, *old, *result);
      successors_[old] = result;
    }
    return has_edited_ = true;
  }

  static void succeed(Builder& b, const Value& old, Value& result) {
    result.name = old.name;
    result.name_is_hint = old.name_is_hint;
    result.stored = old.stored;
    result.is_output = old.is_output;
    b.facts().set(&result, b.facts(&old));
  }

  std::unordered_set<const Node*> wanted_;
  std::function<Edited(Builder&, Node&)> edit_;
  std::unordered_map<const Value*, Value*> successors_;
  bool has_edited_ = false;
};

}  // namespace

bool edit_nodes(Workspace& workspace, const std::function<bool(const Node&)>& wants,
                const std::function<Edited(Builder&, Node&)>& edit) {
  Graph& main = *workspace.model.graph;
  std::unordered_set<const Node*> wanted;
  for_each_node(main, [&](const Node& node) {
    if (wants(node)) wanted.insert(&node);
  });
  if (wanted.empty()) return false;
  const std::vector<Node*> nodes = std::exchange(main.nodes, {});
  Builder b(workspace, &main);
  Editor editor(std::move(wanted), edit);
  editor.visit(b, nodes);
  return editor.has_edited();
}

Value* renew_output(Builder& b, Node& node, size_t index) {
  Value* output = b.new_value(node.op);
  output->producer = &node;
  b.facts().set(output, b.facts(node.outputs[index]));
  return node.outputs[index] = output;
}

}  // namespace cleave::rewrite
