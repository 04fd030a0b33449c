#include "lower/declarations.h"

#include <algorithm>

namespace cleave::lower {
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
  Declarer(Workspace& workspace, const Reach& reach)
      : workspace_(workspace), reach_(reach), is_read_(workspace.model.values.size()) {
    for_each_node(*workspace.model.graph, [&](const Node& node) {
      for (const Value* input : node.inputs) {
        if (input) is_read_[input->id] = true;
      }
      for (const Graph* graph : node.subgraphs()) {
        for (const Port& output : graph->outputs) {
          if (output.value->graph != graph) is_read_[output.value->id] = true;
        }
      }
    });
  }

  void settle_main(Graph& graph) {
    for (Port& port : graph.outputs) {
      // The checker wants a rank on each, and callers go by the names.
      const bool is_rank_proved = workspace_.facts[port.value].shape.has_value();
      settle_output(graph, port, is_read(port) && is_rank_proved ? Leeway::kNames : Leeway::kAll);
    }
    settle_inside(graph);
  }

 private:
  bool is_read(const Port& port) const { return is_read_[port.value->id]; }

  bool needs_settling(const Port& port) const {
    return !port.declaration ||
           (may_be_tensor(port.declaration->type) && reach_.contains(port.value));
  }

  void settle_inside(Graph& graph) {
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
    // After no trips, a scan output has the shape that the body declares.
    const bool may_not_run = workspace_.loops_without_trips.contains(&owner);
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      Port& port = graph.outputs[i];
      if (!may_not_run || i + 1 < graph.inputs.size()) {
        settle(port, leeway);
      } else if (settle_output(graph, port, Leeway::kAll)) {
        workspace_.load_checks.emplace_back(&owner, LoadCheck::kMisjudges);
      }
    }
    settle_inside(graph);
  }

  /// Says whether a number or a rank that is not proved remains. No node reads such an output.
  bool settle_output(Graph& graph, Port& port, Leeway leeway) {
    if (!needs_settling(port) || !port.value->producer) return false;
    settle(port, leeway);
    if (is_proved(port)) return false;
    if (is_read(port)) give_readers_a_copy(graph, *port.value);
    return true;
  }

  bool is_proved(const Port& port) const {
    const std::optional<std::vector<StoredDim>>& stored = port.declaration->type.shape;
    const std::optional<Shape>& shape = workspace_.facts[port.value].shape;
    return !stored || (shape && std::ranges::equal(*stored, *shape, [](const StoredDim& a, Dim b) {
                         return !a.value || a.value == b.constant();
                       }));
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
    is_read_.resize(model.values.size());
    for (Port& port : graph.outputs) {
      if (port.value == &value) port.value = output;
    }
  }

  void settle(Port& port, Leeway leeway) {
    if (!needs_settling(port)) return;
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
    const bool keeps_name =
        leeway >= Leeway::kNames && !(proved.value && workspace_.has_pinned_dims);
    if (stored.value ? keeps_number : keeps_name) proved = stored;
    proved.opaque = stored.opaque;
  }

  Workspace& workspace_;
  const Reach& reach_;
  std::vector<bool> is_read_;  // By id.
};

}  // namespace

StoredType type_from_facts(Inference& facts, const Value* value, bool with_names) {
  const Facts& known = facts[value];
  if (known.type == ElementType::kUndefined && !known.shape) return {};
  StoredType type{.content = StoredType::Content::kTensor, .element = known.type};
  if (!known.shape) return type;
  type.shape.emplace();
  for (const Dim dim : *known.shape) {
    type.shape->push_back({dim.constant(), with_names ? facts.dims().name_of(dim) : ""});
  }
  return type;
}

const Declaration* add_declaration(Model& model, StoredType type, const Declaration* original) {
  if (type.element == ElementType::kUndefined && original) type.element = original->type.element;
  type.content = type.element == ElementType::kUndefined ? StoredType::Content::kUnknown
                                                         : StoredType::Content::kTensor;
  return &model.declarations.emplace_back(
      Declaration{std::move(type), {}, original ? original->opaque : OpaqueFields{}});
}

void settle_declarations(Workspace& workspace, const Reach& reach) {
  Declarer(workspace, reach).settle_main(*workspace.model.graph);
}

}  // namespace cleave::lower
