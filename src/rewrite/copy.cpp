// The part of the walk that copies what no pattern takes.
#include <algorithm>
#include <unordered_set>

#include "rewrite/subgraphs.h"
#include "rewrite/walk.h"

namespace cleave::rewrite {
namespace {

bool is_unused(const Value* value) {
  return !value || (value->readers.empty() && !value->is_output);
}

}  // namespace

void Walk::copy_initializers(Builder& b, const Graph& graph) {
  std::unordered_set<const Value*> inputs;
  for (const Port& input : graph.inputs) inputs.insert(input.value);
  for (const Initializer& initializer : graph.initializers) {
    const Value* original = initializer.value;
    Replacement& replacement = replacements_[original->id];
    // A pinned value is a tensor of our making, which only a Constant holds at every IR version.
    if (mode_ == GraphMode::kInline || original->initializer->encoded.empty()) {
      replacement = b.constant(*original->initializer);
      continue;
    }
    const bool is_input = inputs.contains(original);
    if (is_input && replacement.compound) refuse_as_tensor(*original);
    Value* value = is_input ? replacement.tensor : copy_value(b, original, false);
    value->initializer = original->initializer;
    b.graph().initializers.push_back({value, is_unused(original)});
    // From IR version 4, an initializer that is also an input is only a default.
    if (!is_input || workspace_.model.ir_version < 4) {
      b.describe(value, b.facts().of_constant(*value->initializer));
    }
    replacement = value;
  }
}

void Walk::copy_annotations(Builder& b, const Graph& graph) {
  for (const auto& [original, declaration] : graph.annotations) {
    Value* value = lookup(original).tensor;
    if (value && value->graph == &b.graph() && value->name == original->name &&
        !value->name_is_hint) {
      b.graph().annotations.push_back({value, declaration});
    }
  }
}

Value* Walk::copy_value(Builder& b, const Value* original, bool follows_rewrite) {
  if (!original) return nullptr;
  Value* value = workspace_.model.add_value(b.graph(), original->name);
  value->name_is_hint = mode_ == GraphMode::kInline;
  value->stored = original->stored;
  value->follows_rewrite = follows_rewrite;
  return value;
}

Node Walk::copy_without_inputs(const Node& node) const {
  Node head{.op = node.op,
            .domain = node.domain,
            .overload = node.overload,
            .name = node.name,
            .name_is_hint = mode_ == GraphMode::kInline,
            .attributes = node.attributes,
            .opaque = node.opaque};
  // Code that was dead before is not ours to remove, unless the target could stumble over it.
  head.keep_if_unused = !head.name_is_hint && workspace_.target.dynamic_shapes &&
                        std::ranges::all_of(node.outputs, is_unused);
  return head;
}

Node Walk::copy_head(const Node& node) {
  Node head = copy_without_inputs(node);
  for (const Value* input : node.inputs) head.inputs.push_back(tensor(input, node));
  return head;
}

Node& Walk::append_copy(Builder& b, Node head, const Node& original) {
  const bool follows = follows_rewrite(original);
  for (const Value* output : original.outputs) {
    head.outputs.push_back(copy_value(b, output, follows));
  }
  return b.append(std::move(head));
}

Replacements Walk::copy_node(Builder& b, const Node& node) {
  if (!node.subgraphs().empty()) return copy_with_subgraphs(*this, b, node);
  const Attribute* contents = node.is("Constant") ? node.find("value") : nullptr;
  if (contents && !contents->tensors.empty() && mode_ == GraphMode::kInline) {
    return {b.constant(*contents->tensors.front())};
  }
  const Node& copy = append_copy(b, copy_head(node), node);
  std::optional<std::string> contradiction = b.infer(copy).contradiction;
  // A sequence can hide shapes that make a subgraph ill-shaped. Left in, it would stop the model
  // from loading now that they show.
  if (contradiction && !b.is_main() && sees_new_shapes(node)) {
    throw CertainFailure({"model.shape-mismatch", *std::move(contradiction),
                          "the node fails in every run", "check the shapes of its inputs"});
  }
  return {copy.outputs.begin(), copy.outputs.end()};
}

void Walk::attach(Node& node, const Graph& original, Graph& graph) {
  graph.name = original.name;
  graph.opaque = original.opaque;
  for (const Attribute*& attribute : node.attributes) {
    if (std::ranges::count(attribute->graphs, &original) == 0) continue;
    Attribute& copy = workspace_.model.attributes.emplace_back(*attribute);
    std::ranges::replace(copy.graphs, &original, &graph);
    attribute = &copy;
  }
}

}  // namespace cleave::rewrite
