#include "passes/sequences/state.h"

#include <algorithm>
#include <ranges>

namespace cleave::sequences {

void State::begin(Walk& walk) {
  const Model& model = walk.workspace().model;
  check_lengths(*model.graph, walk.options());
  if (!kept_)
    kept_.emplace(model, walk.catalog(), walk.workspace().opset, walk.options().flatten_io);
  for (const std::vector<Port>* ports : {&model.graph->inputs, &model.graph->outputs}) {
    for (const auto& [value, declaration] : *ports) {
      if (kept_->reason(value) && kept_->is_sequence(value) && !declaration->type.is_tensor()) {
        walk.workspace().journal.add_remaining(nullptr, *kept_->reason(value));
      }
    }
  }
}

/// A demand on a list is also one on the list that it was made from by adding an element.
void State::enter(Walk& walk, Builder& b, const Graph& graph,
                  std::span<Value* const> destinations) {
  if (!walk.catalog().summary(graph).has_work) return;
  for (const Node* node : graph.nodes) {
    for (const Value* output : node->outputs) demands_.erase(output);
  }
  const auto note = [&](const Value* value, const std::optional<Demand>& demand) {
    if (!demand || !value || value->graph != &graph) return;
    if (demand->stacks || !demands_.contains(value)) demands_[value] = *demand;
  };
  for (size_t i = 0; i < std::min(destinations.size(), graph.outputs.size()); ++i) {
    note(graph.outputs[i].value, demand_on(destinations[i]));
  }
  const auto is_literal = [](const Attribute* attribute) { return attribute->reference.empty(); };
  for (const Node* node : std::views::reverse(graph.nodes)) {
    if (node->is("ConcatFromSequence") && std::ranges::all_of(node->attributes, is_literal)) {
      note(node->input(0),
           Demand{node->integer("new_axis") == 1, node->integer("axis").value_or(0), b.depth()});
    } else if ((node->is("SequenceInsert") || node->is("Identity")) && !node->outputs.empty()) {
      note(node->input(0), demand_on(node->outputs[0]));
    }
  }
}

std::optional<Demand> State::demand_on(const Value* original) const {
  const auto found = demands_.find(original);
  return found == demands_.end() ? std::nullopt : std::optional(found->second);
}

void State::keep(Walk& walk, const Value* sequence, const Diagnostic& reason) {
  if (kept_->keep(sequence, reason)) walk.repeat();
}

/// A list stays if it needs an empty tensor, and only an unknown operator knows of what type.
void State::review(Walk& walk, const Graph& graph) {
  for_each_node(graph, [&](const Node& node) {
    if (!node.is_made || !node.is("Constant") || !node.source ||
        walk.workspace().facts[node.outputs[0]].type != ElementType::kUndefined) {
      return;
    }
    for (const std::vector<Value*>* values : {&node.source->inputs, &node.source->outputs}) {
      for (const Value* value : *values) {
        if (value && kept_->is_sequence(value)) keep(walk, value, untyped_reason(*value));
      }
    }
  });
}

void ListCompound::on_misuse(Walk& walk, const Value& original, const Node& reader) const {
  // No standard operator takes a sequence, but for control flow and those that have patterns.
  if (reader.is_standard() && reader.subgraphs().empty()) refuse_as_tensor(original);
  walk.state<State>().keep(walk, &original, unknown_operator_reason(original, reader));
  if (!walk.will_repeat()) refuse_as_tensor(original);
}

}  // namespace cleave::sequences
