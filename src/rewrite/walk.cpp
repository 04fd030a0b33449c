#include "rewrite/walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "graph/order.h"
#include "graph/prune.h"
#include "rewrite/ports.h"
#include "rewrite/structure.h"

namespace cleave::rewrite {
namespace {

/// Gives a variable another value until the end of the scope.
template <typename T>
class Scoped {
 public:
  Scoped(T& variable, T value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  ~Scoped() { variable_ = std::move(saved_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 private:
  T& variable_;
  T saved_;
};

bool is_literal(const Attribute* attribute) { return attribute->reference.empty(); }

/// The nodes that come from the original. If dead ones among them go, the model has changed.
size_t count_copies(const Graph& graph) {
  size_t count = 0;
  for_each_node(graph, [&](const Node& node) { count += node.is_made ? 0 : 1; });
  return count;
}

}  // namespace

bool walk_model(Workspace& workspace, const Catalog& catalog, const Patterns& patterns) {
  Model& model = workspace.model;
  const size_t values = model.values.size();
  for (Graph* const original = model.graph;; model.graph = original) {
    Walk walk(workspace, catalog, patterns, values);
    Builder main(workspace);
    Transaction attempt(main);
    try {
      for (const auto& state : patterns.states()) state->begin(walk);
      Ports(walk, main).rewrite(*original);
    } catch (const Refusal&) {
      if (!walk.will_repeat()) throw;
    }
    if (walk.will_repeat()) continue;
    model.graph = &main.graph();
    const size_t copies = count_copies(*model.graph);
    prune(model);
    for (const auto& state : patterns.states()) state->review(walk, *model.graph);
    if (walk.will_repeat()) continue;
    relink(*model.graph);
    attempt.commit();
    return attempt.added().replaced > 0 || count_copies(*model.graph) < copies;
  }
}

Replacements Walk::rewrite_graph(Builder& b, const Graph& graph, Replacements inputs,
                                 GraphMode mode, std::span<Value* const> destinations) {
  const Scoped scoped_mode(mode_, mode);
  inputs.resize(graph.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    replacements_[graph.inputs[i].value->id] = std::move(inputs[i]);
  }
  copy_initializers(b, graph);
  for (const auto& state : patterns_.states()) state->enter(*this, b, graph, destinations);
  for (const Node* node : graph.nodes) rewrite_node(b, *node);
  if (mode == GraphMode::kOwnGraph) copy_annotations(b, graph);
  Replacements outputs;
  for (const Port& output : graph.outputs) outputs.push_back(lookup(output.value));
  for (const Port& output : graph.outputs) {
    if (output.value->graph == &graph) replacements_[output.value->id].compound.reset();
  }
  return outputs;
}

Replacements Walk::rewrite_call(Builder& b, const Node& node) {
  const Function& function = *catalog_.callee(node);
  const auto site =
      call_sites_.try_emplace({call_.site, workspace_.source}, call_sites_.size() + 1);
  Call call{site.first->second, node.attributes};
  call.attributes.insert(call.attributes.end(), function.defaults.begin(), function.defaults.end());
  Replacements arguments;
  for (const Value* input : node.inputs) arguments.push_back(take(input));
  const Scoped scoped_call(call_, std::move(call));
  return rewrite_graph(b, *function.body, std::move(arguments), GraphMode::kInline, node.outputs);
}

void Walk::rewrite_node(Builder& b, const Node& node) try {
  if (options().heartbeat) options().heartbeat();
  const Scoped source(workspace_.source, &node);
  Outcome outcome = try_patterns(
      b, std::ranges::all_of(node.attributes, is_literal) ? node : with_call_attributes(node));
  const bool is_replaced = outcome.kind == Outcome::Kind::kReplaced;
  if (is_replaced) ++workspace_.tally.replaced;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i]) continue;
    if (i >= outcome.results.size()) {
      refuse_node(fmt::format("{} has {} outputs, but gives only {}", node.op, node.outputs.size(),
                              outcome.results.size()),
                  "the others would have no value");
    }
    if (is_replaced && outcome.results[i].tensor) outcome.results[i].tensor->follows_rewrite = true;
    bind(b, *node.outputs[i], std::move(outcome.results[i]));
  }
  // Letting go of a compound lets its next edit work in place.
  for (const std::vector<Value*>* operands : {&node.inputs, &node.captures}) {
    for (const Value* operand : *operands) {
      if (lookup(operand).compound && is_last_reader(operand)) replacements_[operand->id] = {};
    }
  }
} catch (Refusal& refusal) {
  if (refusal.diagnostic.node.empty()) refusal.diagnostic.node = path_of(node);
  throw;
}

Outcome Walk::try_patterns(Builder& b, const Node& node) {
  const bool is_call = catalog_.callee(node) != nullptr;
  const std::span<const Pattern> own = is_call              ? patterns_.find(Patterns::kCall)
                                       : node.is_standard() ? patterns_.find(node.op)
                                                            : std::span<const Pattern>();
  if (!is_call && !own.empty()) check_structure(node, b.opset());
  Outcome outcome = Outcome::declined();
  std::optional<Diagnostic> reason;
  for (const std::span<const Pattern> group : {own, patterns_.find(Patterns::kAnyOperator)}) {
    for (size_t i = 0; i < group.size() && outcome.kind == Outcome::Kind::kDeclined; ++i) {
      outcome = group[i](*this, b, node);
      if (!reason) reason = std::move(outcome.reason);
    }
  }
  if (outcome.kind == Outcome::Kind::kDeclined) outcome = Outcome::kept(copy_node(b, node));
  if (reason && outcome.kind == Outcome::Kind::kKept) {
    workspace_.obstacles.emplace(b.graph().nodes.back(), *std::move(reason));
  }
  return outcome;
}

const Node& Walk::with_call_attributes(const Node& node) {
  Node& resolved = workspace_.model.nodes.emplace_back(node);
  for (const Attribute*& attribute : resolved.attributes) {
    if (is_literal(attribute)) continue;
    const auto given = std::ranges::find(call_.attributes, attribute->reference, &Attribute::name);
    Attribute* copy = given == call_.attributes.end()
                          ? nullptr
                          : &workspace_.model.attributes.emplace_back(**given);
    if (copy) copy->name = attribute->name;
    attribute = copy;
  }
  std::erase(resolved.attributes, nullptr);
  return resolved;
}

void Walk::bind(Builder& b, const Value& original, Replacement replacement) {
  if (replacement.compound) replacement.compound->on_bind(b, original);
  if (Value* value = replacement.tensor) {
    const bool is_shared_constant = value->producer && value->producer->is("Constant");
    if (value->name_is_hint && value->graph == &b.graph() && !is_shared_constant) {
      value->name = original.name;
      value->name_is_hint = mode_ == GraphMode::kInline;
      value->stored = original.stored;
    }
  }
  replacements_[original.id] = std::move(replacement);
}

bool Walk::is_last_reader(const Value* original) const {
  return original->graph == workspace_.source->graph && !original->is_output &&
         original->readers.back() == workspace_.source;
}

const Replacement& Walk::lookup(const Value* original) const {
  static const Replacement kLeftOut;
  return original ? replacements_[original->id] : kLeftOut;
}

Replacement Walk::take(const Value* original) {
  const Node& reader = *workspace_.source;
  const bool can_move = lookup(original).compound && is_last_reader(original) &&
                        std::ranges::count(reader.inputs, original) == 1 && reader.captures.empty();
  return can_move ? std::exchange(replacements_[original->id], {}) : lookup(original);
}

Value* Walk::tensor(const Value* original, const Node& reader) {
  return tensor(lookup(original), original, reader);
}

Value* Walk::tensor(const Replacement& replacement, const Value* original, const Node& reader) {
  if (!replacement.compound) return replacement.tensor;
  replacement.compound->on_misuse(*this, *original, reader);
  return workspace_.model.add_value(*workspace_.model.graph, original->name);
}

bool Walk::follows_rewrite(const Node& node) const {
  const auto follows = [&](const Value* original) {
    const Replacement& replacement = lookup(original);
    return replacement.compound || (replacement.tensor && replacement.tensor->follows_rewrite);
  };
  return std::ranges::any_of(node.inputs, follows) || std::ranges::any_of(node.captures, follows) ||
         catalog_.summary(node).has_work;
}

bool Walk::sees_new_shapes(const Node& node) const {
  return workspace_.is_pinned || follows_rewrite(node) || catalog_.summary(*node.graph).has_work;
}

void refuse_as_tensor(const Value& original) {
  throw Refusal({"model.type-mismatch",
                 fmt::format("the sequence '{}' stands in for a tensor", original.name),
                 "no runtime could run that",
                 "read an element with SequenceAt, or join them with ConcatFromSequence"});
}

Replacement fail_if(Builder& b, Value* must_be_false, const Replacement& replacement) {
  if (replacement.compound) return replacement.compound->fail_if(b, must_be_false);
  return emit::fail_if(b, must_be_false, replacement.tensor);
}

}  // namespace cleave::rewrite
