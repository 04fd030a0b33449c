// onnxruntime takes extents of one name to be equal: it lets their tensors share a buffer, and
// reads one for the other in a Reshape's target. Its inference hands names on, but yields to those
// that are declared. So where a name could reach an extent that it does not stand for, that extent
// is declared under a name of its own.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "emit/ops.h"
#include "emit/types.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/reach.h"
#include "rewrite/edit.h"

namespace cleave::legalize {
namespace {

std::span<const StoredDim> dims_of(const Port& port) {
  if (!port.declaration || !port.declaration->type.is_tensor() || !port.declaration->type.shape)
    return {};
  return *port.declaration->type.shape;
}

/// One name for each extent, and one extent for each name.
class Names {
 public:
  /// A name stands for the first extent that is declared with it, and inputs come first.
  explicit Names(Workspace& workspace) : facts_(workspace.facts) {
    const Graph& main = *workspace.model.graph;
    for (const Port& port : main.inputs) claim(port);
    for (const Port& port : main.outputs) claim(port);
    for_each_node(main, [&](const Node& node) {
      for (const Graph* graph : node.subgraphs()) {
        for (const Port& port : graph->outputs) claim(port);
      }
    });
  }

  /// The port of a value, if it gives an extent the name of another.
  const Port* misnamed(const Value* value) const {
    const auto found = misnamed_.find(value);
    return found == misnamed_.end() ? nullptr : &found->second;
  }

  /// New names are spelled as ONNX's inference spells them, which engines read as "unknown".
  const std::string& of(Dim extent) {
    std::string& name = names_[extent];
    while (name.empty()) {
      std::string fresh = fmt::format("unk__{}", count_++);
      if (extents_.try_emplace(fresh, extent).second) name = std::move(fresh);
    }
    return name;
  }

 private:
  void claim(const Port& port) {
    const std::span<const StoredDim> dims = dims_of(port);
    const Facts& known = facts_[port.value];
    for (size_t i = 0; i < dims.size(); ++i) {
      if (dims[i].name.empty()) continue;
      const Dim extent = known.rank() == dims.size() ? (*known.shape)[i] : facts_.dims().extent(0);
      if (extents_.try_emplace(dims[i].name, extent).first->second != extent) {
        misnamed_.emplace(port.value, port);
      } else if (!facts_.dims().name_of(extent).empty()) {
        names_.try_emplace(extent, dims[i].name);
      }
    }
  }

  Inference& facts_;
  std::map<std::string, Dim> extents_;
  std::map<Dim, std::string> names_;
  std::unordered_map<const Value*, Port> misnamed_;
  size_t count_ = 0;
};

/// The Shape nodes from which a Reshape's target is picked, in the way that onnxruntime fuses.
std::vector<const Node*> measures_in_target(const Node& node) {
  const auto maker = [](const Value* value, std::string_view op) {
    return value && value->producer && value->producer->is(op) ? value->producer : nullptr;
  };
  const auto passed_on = [&](const Value* value) {
    while (maker(value, "Identity") || maker(value, "Cast")) value = value->producer->input(0);
    return value;
  };
  const Node* target = node.is("Reshape") ? maker(passed_on(node.input(1)), "Concat") : nullptr;
  if (!target) return {};
  std::vector<const Node*> measures;
  for (const Value* entry : target->inputs) {
    const Node* step = maker(passed_on(entry), "Unsqueeze");
    if (step) step = maker(passed_on(step->input(0)), "Gather");
    if (step) step = maker(passed_on(step->input(0)), "Shape");
    if (step) measures.push_back(step);
  }
  return measures;
}

class Separator {
 public:
  explicit Separator(Workspace& workspace) : workspace_(workspace), names_(workspace) {}

  /// Says whether nodes were added.
  bool run() {
    Graph& main = *workspace_.model.graph;
    for_each_node(main, [&](const Node& node) { find_direct_readers(node); });
    const bool is_edited = edit_nodes(
        workspace_, [&](const Node& node) { return direct_readers_.contains(&node); },
        [&](Builder& b, Node& node) { return read_copies(b, node); });
    declare_names(main);
    return is_edited;
  }

 private:
  /// A port keeps its names, so no declaration helps a node that acts on those of its own inputs.
  void find_direct_readers(const Node& node) {
    const auto is_callee = [&](const Function& function) {
      return function.domain == node.domain && function.body->name == node.op;
    };
    const auto is_misnamed = [&](const Value* value) { return names_.misnamed(value) != nullptr; };
    if (std::ranges::any_of(node.inputs, is_misnamed) &&
        std::ranges::any_of(workspace_.model.functions, is_callee)) {
      direct_readers_.insert(&node);
    }
    for (const Node* measure : measures_in_target(node)) {
      const Value* data = node.input(0);
      const Value* measured = measure->input(0);
      if (data == measured || !look_alike(data, measured)) continue;
      if (is_misnamed(data)) direct_readers_.insert(&node);
      if (is_misnamed(measured)) direct_readers_.insert(measure);
    }
  }

  /// Whether the two have the same numbers and the same names.
  bool look_alike(const Value* a, const Value* b) const {
    const auto spelling = [&](const Value* value) {
      const Port* port = names_.misnamed(value);
      return port ? port->declaration->type.shape
                  : type_from_facts(workspace_.facts, value, true).shape;
    };
    const auto are_same = [](const StoredDim& left, const StoredDim& right) {
      return left.value == right.value && left.name == right.name;
    };
    const auto left = spelling(a);
    const auto right = spelling(b);
    return left && right && std::ranges::equal(*left, *right, are_same);
  }

  /// Reshape(x, Shape(x)) copies nothing, and unlike an Identity it is not optimised away.
  Edited read_copies(Builder& b, Node& node) {
    for (Value*& input : node.inputs) {
      if (!names_.misnamed(input)) continue;
      Value*& copy = copies_[input];
      if (!copy) {
        Builder& home = b.outermost({input});
        copy = home.unshared_op("Reshape", {input, home.unshared_op("Shape", {input})});
      }
      input = copy;
    }
    b.put_back(node);
    return node.outputs;
  }

  bool is_suspect(const Value* value) const {
    return suspects_.contains(value) || names_.misnamed(value);
  }

  /// Says whether a false name could reach any value of the graph.
  bool declare_names(Graph& graph, bool are_inputs_suspect = false) {
    const size_t before = suspects_.size();
    for (const Port& port : graph.inputs) {
      if (are_inputs_suspect) suspects_.insert(port.value);
    }
    for (const Node* node : graph.nodes) {
      // At that one opset, inference leaves a sliced axis its name.
      bool is_reached =
          (node->is("Slice") && workspace_.opset == since::kSliceBoundsAsInputs) ||
          std::ranges::any_of(node->inputs, [&](const Value* input) { return is_suspect(input); });
      for (Graph* inner : node->subgraphs()) is_reached |= declare_names(*inner, is_reached);
      for (const Value* output : node->outputs) {
        if (is_reached && output) suspects_.insert(output);
      }
    }

    std::unordered_set<const Value*> declared;
    for (std::vector<Port>* ports : {&graph.inputs, &graph.outputs, &graph.annotations}) {
      for (Port& port : *ports) {
        declared.insert(port.value);
        const bool is_interface = !graph.owner && (port.value->is_output || !port.value->producer);
        if (!is_interface) rename(port);
      }
    }
    for (const Node* node : graph.nodes) {
      for (Value* output : node->outputs) {
        if (!output || declared.contains(output)) continue;
        Port port{output};
        rename(port);
        if (port.declaration) graph.annotations.push_back(port);
      }
    }
    return suspects_.size() > before ||
           std::ranges::any_of(graph.outputs, [&](const Port& p) { return is_suspect(p.value); });
  }

  /// Adds no number, since one that inference gets wrong would then stop the model from loading.
  void rename(Port& port) {
    const Facts& known = workspace_.facts[port.value];
    const bool has_rank = port.declaration && port.declaration->type.shape;
    if (!known.shape || is_static(known.shape) || known.type == ElementType::kUndefined) return;
    if (has_rank ? dims_of(port).size() != known.rank() : is_hidden(port.value)) return;
    std::vector<StoredDim> dims(known.shape->size());
    std::ranges::copy(dims_of(port), dims.begin());
    const auto is_borrowed = [&](const StoredDim& dim, Dim extent) {
      return !dim.name.empty() && dim.name != names_.of(extent);
    };
    bool is_changed = false;
    for (size_t i = 0; i < dims.size(); ++i) {
      const Dim extent = (*known.shape)[i];
      if (dims[i].value || extent.constant()) continue;
      if (!is_suspect(port.value) && !is_borrowed(dims[i], extent)) continue;
      is_changed |= std::exchange(dims[i].name, names_.of(extent)) != names_.of(extent);
    }
    if (!is_changed) return;
    port.declaration = add_declaration(
        workspace_.model, {.element = known.type, .shape = std::move(dims)}, port.declaration);
  }

  bool is_hidden(const Value* value) const {
    const auto check = workspace_.load_checks.find(value->producer);
    return check != workspace_.load_checks.end() && check->second == LoadCheck::kMisjudges &&
           value->producer->is_made;
  }

  Workspace& workspace_;
  Names names_;
  std::unordered_set<const Node*> direct_readers_;
  std::unordered_map<const Value*, Value*> copies_;
  std::unordered_set<const Value*> suspects_;
};

}  // namespace

bool separate_namesakes(Workspace& workspace) {
  return is_rewritten(workspace) && Separator(workspace).run();
}

}  // namespace cleave::legalize
