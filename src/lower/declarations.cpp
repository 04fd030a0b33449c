#include "lower/declarations.h"

namespace cleave::lower {
namespace {

bool is_left_alone(Builder& b, const Value* value, const Declaration* original) {
  if (!original) return false;
  const StoredType& type = original->type;
  const bool may_be_tensor =
      !type.is_sequence && !type.is_optional && type.content != StoredType::Content::kOther;
  return !may_be_tensor || !(b.workspace().has_pinned_dims || value->is_touched);
}

const Declaration* reconcile(Builder& b, const Value* value, const Declaration& original,
                             bool needs_proof) {
  if (!original.type.shape) return &original;
  const Facts& facts = b.facts(value);
  StoredType type = original.type;
  const StoredType known = type_from_facts(b, value, true);
  if (!facts.shape) {
    // The checker wants a shape on each output of the main graph.
    const bool is_main_output = b.is_main() && !needs_proof;
    if (is_main_output) return &original;
    type.shape.reset();
  } else if (facts.rank() != type.shape->size()) {
    type.shape = known.shape;
  } else {
    bool is_corrected = false;
    for (size_t i = 0; i < type.shape->size(); ++i) {
      StoredDim& stored = (*type.shape)[i];
      const StoredDim& actual = (*known.shape)[i];
      const bool is_decided = actual.value || !actual.name.empty() || needs_proof;

      const bool is_outdated =
          stored.value ? is_decided : actual.value && b.workspace().has_pinned_dims;
      if (!is_outdated || stored.value == actual.value) continue;
      stored = {actual.value, actual.name, stored.opaque};
      is_corrected = true;
    }
    if (!is_corrected) return &original;
  }
  return add_declaration(b, std::move(type), &original);
}

/// By id: the values from whose shapes a runtime would infer what a touched Shape node gives.
std::vector<bool> find_measured(const Graph& main, size_t values) {
  std::vector<const Value*> pending;
  for_each_node(main, [&](const Node& node) {
    const bool is_touched =
        node.outputs.size() == 1 && node.outputs[0] && node.outputs[0]->is_touched;
    if (is_touched && (node.is("Shape") || node.is("Size"))) pending.push_back(node.input(0));
  });
  std::vector<bool> is_measured(values);
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || is_measured[value->id]) continue;
    is_measured[value->id] = true;
    if (!value->producer) continue;
    for (const Value* output : value->producer->outputs) {
      if (output) is_measured[output->id] = true;
    }
    pending.insert(pending.end(), value->producer->inputs.begin(), value->producer->inputs.end());
    for (const Graph* graph : value->producer->subgraphs()) {
      for (const Port& output : graph->outputs) pending.push_back(output.value);
    }
  }
  return is_measured;
}

}  // namespace

void correct_measured_shapes(Builder& main) {
  const std::vector<bool> is_measured =
      find_measured(main.graph(), main.workspace().model.values.size());
  const auto correct = [&](Graph& graph) {
    for (std::vector<Port>* ports : {&graph.outputs, &graph.annotations}) {
      for (auto& [value, declaration] : *ports) {
        const bool is_comparable =
            declaration && declaration->type.is_tensor() && main.facts(value).shape;
        if (is_measured[value->id] && is_comparable)
          declaration = reconcile(main, value, *declaration, true);
      }
    }
  };
  correct(main.graph());
  for_each_node(main.graph(), [&](const Node& node) {
    for (Graph* graph : node.subgraphs()) correct(*graph);
  });
}

StoredType type_from_facts(Builder& b, const Value* value, bool with_names) {
  const Facts& facts = b.facts(value);
  if (facts.type == ElementType::kUndefined && !facts.shape) return {};
  StoredType type{.content = StoredType::Content::kTensor, .element = facts.type};
  if (!facts.shape) return type;
  type.shape.emplace();
  for (const Dim dim : *facts.shape) {
    type.shape->push_back({dim.constant(), with_names ? b.dims().name_of(dim) : ""});
  }
  return type;
}

const Declaration* add_declaration(Builder& b, StoredType type, const Declaration* original) {
  if (type.element == ElementType::kUndefined && original) type.element = original->type.element;
  type.content = type.element == ElementType::kUndefined ? StoredType::Content::kUnknown
                                                         : StoredType::Content::kTensor;
  return &b.workspace().model.declarations.emplace_back(
      Declaration{std::move(type), {}, original ? original->opaque : OpaqueFields{}});
}

const Declaration* declare_input(Builder& b, const Value* value, const Declaration* original) {
  if (is_left_alone(b, value, original)) return original;
  return add_declaration(b, type_from_facts(b, value, false), original);
}

const Declaration* declare_output(Builder& b, const Value* value, const Declaration* original) {
  if (is_left_alone(b, value, original)) return original;
  if (original && original->type.shape) return reconcile(b, value, *original, false);
  return add_declaration(b, type_from_facts(b, value, b.is_main()), original);
}

const Declaration* declare_inner(Builder& b, const Value* value, const Declaration& original) {
  return is_left_alone(b, value, &original) ? &original : reconcile(b, value, original, true);
}

}  // namespace cleave::lower
