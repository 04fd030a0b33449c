#include "passes/control/deciders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "facts/evaluation.h"
#include "graph/inputs.h"
#include "passes/specialize/specialize.h"

namespace cleave::control {
namespace {

/// Keeps the time linear in the model, however many nodes stay.
constexpr size_t kMostVisits = 4096;

/// Whether the result is that of arithmetic on data, which pins do not make known.
bool is_data(const Facts& facts) {
  using enum ElementType;
  const bool is_exact = facts.type == kInt64 || facts.type == kInt32 || facts.type == kBool;
  return !is_exact && facts.shape != Shape{} && facts.shape != Shape{1};
}

bool selects_by_value(const Node& node) {
  return node.is("NonZero") || node.is("Unique") || node.is("Compress") ||
         node.is("NonMaxSuppression");
}

}  // namespace

Deciders& Deciders::of_contents(const Value* value) { return trace({value, true}); }

Deciders& Deciders::of_shape(const Value* value) { return trace({value, false}); }

Deciders& Deciders::of_extent(const Value* value, size_t axis) {
  return explain((*b_.facts(value).shape)[axis]) ? *this : of_shape(value);
}

Deciders& Deciders::trace(Question first) {
  for (pending_ = {first}; !pending_.empty();) {
    const auto [value, is_about_contents] = pending_.back();
    pending_.pop_back();
    std::unordered_set<const Value*>& seen = seen_[is_about_contents ? 1 : 0];
    if (!value || !seen.insert(value).second) continue;
    if (seen.size() > kMostVisits) {
      is_computed_ = true;
    } else if (is_about_contents) {
      visit_contents(value);
    } else {
      visit_shape(value);
    }
  }
  return *this;
}

/// Says whether named dimensions decide it, or nothing does.
bool Deciders::explain(Dim dim) {
  const std::set<std::string> names = b_.dims().deciding_names(dim);
  dims_.insert(names.begin(), names.end());
  return dim.constant() || !names.empty();
}

void Deciders::visit_contents(const Value* value) {
  const Facts& facts = b_.facts(value);
  const auto is_explained = [&](Dim dim) { return explain(dim); };
  if (b_.facts().is_known(value) ||
      (facts.contents && std::ranges::all_of(*facts.contents, is_explained))) {
    return;
  }
  const Node* producer = value->producer;
  if (producer && (producer->is("Shape") || producer->is("Size"))) {
    return visit_inputs(*producer, false);
  }
  const bool passes_on = !producer || producer->is("Identity") || producer->is("If");
  is_computed_ |= is_data(facts) || (!passes_on && !find_evaluator(*producer));
  if (producer) return visit_inputs(*producer, true);
  if (facts.content_level > 0) {
    is_in_loop_ = true;
  } else {
    values_.insert(value->name);
  }
}

void Deciders::visit_shape(const Value* value) {
  const Facts& facts = b_.facts(value);
  const auto is_explained = [&](Dim dim) { return explain(dim); };
  if (facts.shape && std::ranges::all_of(*facts.shape, is_explained)) return;
  const Node* producer = value->producer;
  if (!producer) {
    is_in_loop_ |= facts.content_level > 0;
    if (facts.content_level == 0) shapes_.insert(value->name);
    return;
  }
  const auto check = b_.workspace().load_checks.find(producer);
  is_computed_ |= check != b_.workspace().load_checks.end() && check->second == LoadCheck::kUnknown;
  visit_inputs(*producer, selects_by_value(*producer));
  // Short lists of integers are what gives a node its output's shape.
  for (size_t i = 0; i < producer->inputs.size(); ++i) {
    const bool is_setting = i > 0 || producer->is("ConstantOfShape") || producer->is("Range");
    if (is_setting && b_.facts(producer->inputs[i]).contents && !producer->is("Gather")) {
      pending_.push_back({producer->inputs[i], true});
    }
  }
}

void Deciders::visit_inputs(const Node& node, bool is_about_contents) {
  const std::vector<Graph*> subgraphs = node.subgraphs();
  for (const Value* input : node.inputs) {
    pending_.push_back({input, is_about_contents || !subgraphs.empty()});
  }
  if (!node.is("If")) {
    is_computed_ |= !subgraphs.empty();
    return;
  }
  for (const Graph* branch : subgraphs) {
    for (const Port& output : branch->outputs)
      pending_.push_back({output.value, is_about_contents});
  }
}

std::string Deciders::in_words() const {
  std::vector<std::string> parts;
  if (!dims_.empty()) {
    parts.push_back(
        fmt::format("the dimension{} {}", dims_.size() > 1 ? "s" : "", fmt::join(dims_, ", ")));
  }
  if (!shapes_.empty())
    parts.push_back(fmt::format("the shape of '{}'", fmt::join(shapes_, "', '")));
  if (!values_.empty())
    parts.push_back(fmt::format("the data in '{}'", fmt::join(values_, "', '")));
  if (is_in_loop_) parts.emplace_back("the trip of the loop around it");
  if (parts.empty()) return "values that are computed at run time";
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string Deciders::options() const {
  if (is_computed_ || is_in_loop_) return "";
  const Graph& original = *b_.workspace().original;
  bool are_dims_enough =
      shapes_.empty() && std::ranges::includes(symbolic_dims(original.inputs), dims_);
  std::set<std::string> values;
  for (const std::string& name : values_) {
    // What --flatten-io makes takes no --value, but a list's table of shapes can be pinned away.
    const Port* port = find_port(original.inputs, name);
    if (port && port->declaration->type.is_tensor()) {
      values.insert(name);
    } else if (name.ends_with(".shapes")) {
      are_dims_enough = false;
    } else {
      return "";
    }
  }
  const std::string sizes = are_dims_enough
                                ? specialize::pin_options(dims_)
                                : specialize::missing_pins(original, b_.outermost({}).graph());
  return sizes + (sizes.empty() || values.empty() ? "" : " ") + specialize::value_options(values);
}

}  // namespace cleave::control
