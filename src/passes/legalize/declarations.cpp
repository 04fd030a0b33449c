// The types that the lowered model declares. Exports store wrong ranks and traced sizes, and
// runtimes fold Shape nodes by them, so a rewritten model declares only what is proved.
#include <algorithm>
#include <utility>

#include "emit/types.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/reach.h"

namespace cleave::legalize {
namespace {

/// What a declaration may keep, of all that the facts neither prove nor contradict.
enum class Leeway { kNothing, kRank, kNames, kAll };

bool may_be_tensor(const StoredType& type) {
  return !type.is_sequence && !type.is_optional && type.content != StoredType::Content::kOther;
}

bool are_alike(const StoredDim& a, const StoredDim& b) {
  return a.value == b.value && a.name == b.name;
}

class Declarer {
 public:
  explicit Declarer(Workspace& workspace)
      : workspace_(workspace),
        is_rewritten_(is_rewritten(workspace)),
        scanned_(Reach::of_rankless_scans(workspace.model, workspace.facts)) {}

  bool settle_main(Graph& graph) {
    for (Port& port : graph.outputs) {
      // The checker wants a rank on each, and callers go by the names.
      settle_output(graph, port, Leeway::kNames);
    }
    settle_inside(graph);
    return has_changed_;
  }

 private:
  static bool is_read(const Port& port) { return !port.value->readers.empty(); }

  bool needs_settling(const Port& port) const {
    return !port.declaration || (is_rewritten_ && may_be_tensor(port.declaration->type));
  }

  void settle_inside(Graph& graph) {
    // What a standard operator puts in an optional or a sequence is inferred as well without.
    std::erase_if(graph.annotations, [&](const Port& port) {
      const Node* producer = port.value->producer;
      return !may_be_tensor(port.declaration->type) && port.declaration->type.shape && producer &&
             producer->is_standard() && is_rewritten_;
    });
    for (Port& port : graph.annotations) {
      if (port.declaration->type.shape) settle(port, Leeway::kNothing);
    }
    for (const Node* node : graph.nodes) {
      for (Graph* subgraph : node->subgraphs()) settle_subgraph(*subgraph, *node);
    }
  }

  void settle_subgraph(Graph& graph, const Node& owner) {
    // onnxruntime's Scan needs the ranks of its body's ports, and other operators might.
    const Leeway leeway = owner.is("If") || owner.is("Loop") ? Leeway::kNothing : Leeway::kRank;
    for (Port& port : graph.inputs) settle(port, leeway);
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      // After no trips, a scan output has the shape that the body declares.
      if (i > 0 && may_be_empty_scan(workspace_.facts, owner, i - 1)) {
        settle_output(graph, graph.outputs[i], Leeway::kAll);
      } else {
        settle(graph.outputs[i], leeway);
      }
    }
    settle_inside(graph);
  }

  /// No node may read an output that keeps a number or a rank that is not proved.
  void settle_output(Graph& graph, Port& port, Leeway leeway) {
    if (!needs_settling(port) || (port.declaration && !port.value->producer)) return;
    settle(port, leeway);
    if (!is_read(port) || is_proved(workspace_.facts, port)) return;
    if (scanned_.contains(port.value)) graph.annotations.push_back(port);
    give_readers_a_copy(graph, *port.value);
  }

  /// Makes the output an Identity of the value, which gives up its name.
  void give_readers_a_copy(Graph& graph, Value& value) {
    Model& model = workspace_.model;
    Value* output = model.add_value(graph, value.name);
    output->name_is_hint = std::exchange(value.name_is_hint, true);
    workspace_.facts.set(output, workspace_.facts[&value]);
    output->producer = &model.nodes.emplace_back(
        Node{.op = "Identity", .inputs = {&value}, .outputs = {output}, .graph = &graph});
    graph.nodes.push_back(output->producer);
    has_changed_ = true;
    for (Port& port : graph.outputs) {
      if (port.value == &value) port.value = output;
    }
  }

  void settle(Port& port, Leeway leeway) {
    if (!needs_settling(port)) return;
    if (scanned_.contains(port.value)) leeway = std::max(leeway, Leeway::kRank);
    const bool is_main = port.value->graph == workspace_.model.graph;
    StoredType type = type_from_facts(workspace_.facts, port.value, is_main);
    if (port.declaration && port.declaration->type.shape) {
      const std::vector<StoredDim>& stored = *port.declaration->type.shape;
      if (!type.shape && leeway != Leeway::kNothing) type.shape.emplace(stored.size());
      if (type.shape && type.shape->size() == stored.size()) {
        for (size_t i = 0; i < stored.size(); ++i) merge((*type.shape)[i], stored[i], leeway);
        if (std::ranges::equal(*type.shape, stored, are_alike)) return;
      }
    }
    port.declaration = add_declaration(workspace_.model, std::move(type), port.declaration);
  }

  void merge(StoredDim& proved, const StoredDim& stored, Leeway leeway) const {
    const bool keeps_number = leeway == Leeway::kAll && !proved.value && proved.name.empty();
    const bool keeps_name = leeway >= Leeway::kNames && !(proved.value && workspace_.is_pinned);
    if (stored.value ? keeps_number : keeps_name) proved = stored;
    proved.opaque = stored.opaque;
  }

  Workspace& workspace_;
  bool is_rewritten_;
  Reach scanned_;
  bool has_changed_ = false;
};

}  // namespace

bool settle_declarations(Workspace& workspace) {
  return Declarer(workspace).settle_main(*workspace.model.graph);
}

}  // namespace cleave::legalize
