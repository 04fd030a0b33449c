#include "lower/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "lower/ops.h"

namespace cleave::lower {
namespace {

bool is_unused(const Value* value) {
  return !value || (value->readers.empty() && !value->is_output);
}

bool is_literal(const Attribute* attribute) { return attribute->reference.empty(); }

[[noreturn]] void refuse_as_tensor(const Value& sequence) {
  throw Refusal({"model.type-mismatch",
                 fmt::format("the sequence '{}' stands in for a tensor", sequence.name),
                 "no runtime could run that",
                 "read an element with SequenceAt, or join them with ConcatFromSequence"});
}

/// No standard operator takes a sequence, but for those that the walk lowers.
bool takes_tensors_only(const Node& node) { return node.is_standard() && node.subgraphs().empty(); }

/// The nodes that are rebuilt by their definition have no place for further subgraphs.
void refuse_stray_subgraphs(const Node& node) {
  const size_t count = node.subgraphs().size();
  if (count == 0) return;
  const size_t most = node.is("If")                               ? 2
                      : node.is("Loop") || node.is("SequenceMap") ? 1
                      : node.is("Split") || is_sequence_op(node)  ? 0
                                                                  : count;
  if (count <= most) return;
  throw Refusal({"model.bad-node", fmt::format("{} has {} subgraphs", node.op, count),
                 fmt::format("the operator takes {}", most), "export the model again"});
}

}  // namespace

Lowering::Lowering(Workspace& shared, const Catalog& model_catalog, KeptSequences& kept_sequences,
                   const LowerOptions& chosen, size_t original_values)
    : workspace(shared),
      catalog(model_catalog),
      kept(kept_sequences),
      options(chosen),
      bindings_(original_values) {}

Bindings Lowering::lower_graph(Builder& b, const Graph& graph, Bindings inputs, Placement placement,
                               const Demands& demands) {
  const Scoped placed(placement_, placement);
  inputs.resize(graph.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    bindings_[graph.inputs[i].value->id] = std::move(inputs[i]);
  lower_initializers(b, graph);
  find_demands(graph, demands, b.depth());
  for (const Node* node : graph.nodes) lower_node(b, *node);
  if (placement == Placement::kOwnGraph) copy_annotations(b, graph);
  Bindings outputs;
  for (const Port& output : graph.outputs) outputs.push_back(lookup(output.value));
  for (const Port& output : graph.outputs) {
    if (output.value->graph == &graph && is_lowered_sequence(output.value))
      bindings_[output.value->id] = {};
  }
  return outputs;
}

void Lowering::lower_initializers(Builder& b, const Graph& graph) {
  std::unordered_set<const Value*> inputs;
  for (const Port& input : graph.inputs) inputs.insert(input.value);
  for (const Initializer& initializer : graph.initializers) {
    const Value* original = initializer.value;
    Binding& binding = bindings_[original->id];
    if (placement_ == Placement::kInline) {
      binding = b.constant(*original->initializer);
      continue;
    }
    const bool is_input = inputs.contains(original);
    if (is_input && is_lowered_sequence(original)) refuse_as_tensor(*original);
    Value* value = is_input ? std::get<Value*>(binding) : copy_value(b, original, false);
    value->initializer = original->initializer;
    b.graph().initializers.push_back({value, is_unused(original)});
    // From IR version 4, an initializer that is also an input is only a default.
    if (!is_input || workspace.model.ir_version < 4) {
      b.describe(value, b.facts().of_constant(*value->initializer));
    }
    binding = value;
  }
}

void Lowering::copy_annotations(Builder& b, const Graph& graph) {
  for (const auto& [original, declaration] : graph.annotations) {
    Value* const* value = std::get_if<Value*>(&bindings_[original->id]);
    if (!value || !*value || (*value)->graph != &b.graph()) continue;
    if ((*value)->name != original->name || (*value)->name_is_hint) continue;
    b.graph().annotations.push_back({*value, declaration});
  }
}

/// A demand on a list is also one on the list that it was made from by adding an element.
void Lowering::find_demands(const Graph& graph, const Demands& on_outputs, Level level) {
  if (!catalog.summary(graph).has_sequences) return;
  for (const Node* node : graph.nodes) {
    for (const Value* output : node->outputs) demands_.erase(output);
  }
  const auto note = [&](const Value* value, const std::optional<Demand>& demand) {
    if (!demand || !value || value->graph != &graph) return;
    if (demand->stacks || !demands_.contains(value)) demands_[value] = *demand;
  };
  for (size_t i = 0; i < std::min(on_outputs.size(), graph.outputs.size()); ++i) {
    note(graph.outputs[i].value, on_outputs[i]);
  }
  for (const Node* node : std::views::reverse(graph.nodes)) {
    if (node->is("ConcatFromSequence") && std::ranges::all_of(node->attributes, is_literal)) {
      note(node->input(0),
           Demand{node->integer("new_axis") == 1, node->integer("axis").value_or(0), level});
    } else if ((node->is("SequenceInsert") || node->is("Identity")) && !node->outputs.empty()) {
      note(node->input(0), demand_on(node->outputs[0]));
    }
  }
}

std::optional<Demand> Lowering::demand_on(const Value* original) const {
  const auto found = demands_.find(original);
  return found == demands_.end() ? std::nullopt : std::optional(found->second);
}

Demands Lowering::demands_on(const Node& node) const {
  Demands demands;
  for (const Value* output : node.outputs) demands.push_back(demand_on(output));
  return demands;
}

void Lowering::lower_node(Builder& b, const Node& node) {
  if (options.heartbeat) options.heartbeat();
  const Scoped current(current_, &node);
  const Scoped source(workspace.source, &node);
  try {
    dispatch(b,
             std::ranges::all_of(node.attributes, is_literal) ? node : with_call_attributes(node));
  } catch (Refusal& refusal) {
    if (refusal.diagnostic.node.empty()) refusal.diagnostic.node = path_of(node);
    throw;
  } catch (const UnknownType&) {
    if (!kept.keep_untyped(node)) throw;
    throw Restart{};
  }
  // Letting go of a list lets its next edit work in place.
  for (const std::vector<Value*>* operands : {&node.inputs, &node.captures}) {
    for (const Value* operand : *operands) {
      if (is_lowered_sequence(operand) && is_last_reader(operand)) bindings_[operand->id] = {};
    }
  }
}

const Node& Lowering::with_call_attributes(const Node& node) {
  Node& resolved = workspace.model.nodes.emplace_back(node);
  for (const Attribute*& attribute : resolved.attributes) {
    if (is_literal(attribute)) continue;
    const auto given = std::ranges::find(call_attributes, attribute->reference, &Attribute::name);
    Attribute* copy = given == call_attributes.end()
                          ? nullptr
                          : &workspace.model.attributes.emplace_back(**given);
    if (copy) copy->name = attribute->name;
    attribute = copy;
  }
  std::erase(resolved.attributes, nullptr);
  return resolved;
}

void Lowering::dispatch(Builder& b, const Node& node) {
  if (const Function* function = catalog.callee(node)) return lower_call(*this, b, node, *function);
  refuse_stray_subgraphs(node);
  if (node.is("Split")) return lower_split(*this, b, node);
  if (lower_sequence_op(*this, b, node)) return;
  if (node.is("If") && lower_if(*this, b, node)) return;
  if (node.is("Loop") && lower_loop(*this, b, node)) return;
  if (!node.subgraphs().empty()) return lower_other_control_flow(*this, b, node);

  Node head = copy_head(node);
  const Attribute* contents = node.is("Constant") ? node.find("value") : nullptr;
  if (contents && !contents->tensors.empty() && placement_ == Placement::kInline) {
    return bind_outputs(b, node, {b.constant(*contents->tensors.front())});
  }
  if (node.is("Concat") && node.inputs.size() > b.target().max_concat_inputs) {
    b.journal().add_change();
    return bind_outputs(b, node, {concat(b, head.inputs, node.integer("axis").value_or(0))});
  }
  // onnxruntime lets Range take lists of one, but only while it cannot see that they are.
  if (node.is("Range") && is_involved(node)) {
    for (Value*& input : head.inputs) {
      if (b.facts(input).shape == Shape{1}) input = as_scalar(b, input);
    }
  }
  copy_node(b, std::move(head), node);
}

bool Lowering::is_last_reader(const Value* original) const {
  return original->graph == current_->graph && !original->is_output &&
         original->readers.back() == current_;
}

Binding Lowering::lookup(const Value* original) const {
  return original ? bindings_[original->id] : Binding{};
}

Binding Lowering::take(const Value* original) {
  const bool can_move = is_lowered_sequence(original) && is_last_reader(original) &&
                        std::ranges::count(current_->inputs, original) == 1 &&
                        current_->captures.empty();
  return can_move ? std::exchange(bindings_[original->id], {}) : lookup(original);
}

bool Lowering::is_lowered_sequence(const Value* original) const {
  return original && std::holds_alternative<Sequence>(bindings_[original->id]);
}

Value* Lowering::tensor(const Value* original, const Node& reader) {
  return original ? tensor(bindings_[original->id], original, reader) : nullptr;
}

Value* Lowering::tensor(const Binding& binding, const Value* original, const Node& reader) {
  if (Value* const* value = std::get_if<Value*>(&binding)) return *value;
  if (kept.reason(original) || takes_tensors_only(reader)) refuse_as_tensor(*original);
  kept.keep_for(original, reader);
  throw Restart{};
}

void Lowering::bind(Builder& b, const Value* original, Binding binding) {
  if (!original) return;
  if (const Sequence* sequence = std::get_if<Sequence>(&binding)) {
    b.journal().add_change();
    if (!sequence->inherited) report_form(b, *original, sequence->back, form_of(sequence->back));
  } else if (Value* value = std::get<Value*>(binding)) {
    const bool is_shared_constant = value->producer && value->producer->is("Constant");
    if (value->name_is_hint && value->graph == &b.graph() && !is_shared_constant) {
      value->name = original->name;
      value->name_is_hint = placement_ == Placement::kInline;
      value->stored = original->stored;
    }
  }
  bindings_[original->id] = std::move(binding);
}

void Lowering::bind_outputs(Builder& b, const Node& node, Bindings bindings) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (i >= bindings.size() && node.outputs[i]) {
      throw Refusal({"model.bad-node",
                     fmt::format("{} has {} outputs, but gives only {}", node.op,
                                 node.outputs.size(), bindings.size()),
                     "the others would have no value", "export the model again"});
    }
    if (node.outputs[i]) bind(b, node.outputs[i], std::move(bindings[i]));
  }
}

bool Lowering::is_involved(const Node& node) const {
  const auto is_affected = [&](const Value* original) {
    if (!original) return false;
    Value* const* value = std::get_if<Value*>(&bindings_[original->id]);
    return !value || (*value && (*value)->is_touched);
  };
  return std::ranges::any_of(node.inputs, is_affected) ||
         std::ranges::any_of(node.captures, is_affected) || catalog.summary(node).has_sequences;
}

bool Lowering::sees_new_shapes(const Node& node) const {
  return workspace.has_pinned_dims || is_involved(node) ||
         catalog.summary(*node.graph).has_sequences;
}

Bindings touched(Bindings results) {
  for (const Binding& result : results) {
    Value* const* value = std::get_if<Value*>(&result);
    if (value && *value) (*value)->is_touched = true;
  }
  return results;
}

Value* Lowering::copy_value(Builder& b, const Value* original, bool is_touched) {
  if (!original) return nullptr;
  Value* value = workspace.model.add_value(b.graph(), original->name);
  value->name_is_hint = placement_ == Placement::kInline;
  value->stored = original->stored;
  value->is_touched = is_touched;
  return value;
}

Node Lowering::copy_without_inputs(const Node& node) const {
  Node head{.op = node.op,
            .domain = node.domain,
            .overload = node.overload,
            .name = node.name,
            .name_is_hint = placement_ == Placement::kInline,
            .attributes = node.attributes,
            .opaque = node.opaque};
  // Code that was dead before is not ours to remove.
  head.keep_if_unused = !head.name_is_hint && std::ranges::all_of(node.outputs, is_unused);
  return head;
}

Node Lowering::copy_head(const Node& node) {
  Node head = copy_without_inputs(node);
  for (const Value* input : node.inputs) head.inputs.push_back(tensor(input, node));
  return head;
}

Node& Lowering::append_copy(Builder& b, Node head, const Node& original) {
  const bool is_touched = is_involved(original);
  for (const Value* output : original.outputs) {
    head.outputs.push_back(copy_value(b, output, is_touched));
    if (output) bindings_[output->id] = head.outputs.back();
  }
  return b.append(std::move(head));
}

void Lowering::copy_node(Builder& b, Node head, const Node& original) {
  const Node& copy = append_copy(b, std::move(head), original);
  std::optional<std::string> contradiction = b.infer(copy).contradiction;
  if (!b.target().shape_arithmetic && !copy.is("Identity") && copy.outputs.size() == 1 &&
      copy.outputs[0] && !b.facts(copy.outputs[0]).constant) {
    if (Value* constant = b.fold(copy.outputs[0])) {
      b.journal().add_change();
      bind(b, original.outputs[0], constant);
    }
  }
  // A sequence can hide shapes that make a subgraph ill-typed. Left in, it would stop the model
  // from loading now that they show.
  if (contradiction && !b.is_main() && sees_new_shapes(original)) {
    throw CertainFailure({"model.shape-mismatch", *std::move(contradiction),
                          "the node fails in every run", "check the shapes of its inputs"});
  }
}

void Lowering::attach(Node& node, const Graph& original, Graph& graph) {
  graph.name = original.name;
  graph.opaque = original.opaque;
  for (const Attribute*& attribute : node.attributes) {
    if (std::ranges::count(attribute->graphs, &original) == 0) continue;
    Attribute& copy = workspace.model.attributes.emplace_back(*attribute);
    std::ranges::replace(copy.graphs, &original, &graph);
    attribute = &copy;
  }
}

}  // namespace cleave::lower
