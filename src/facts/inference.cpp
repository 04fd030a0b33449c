#include "facts/inference.h"

#include <algorithm>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "facts/evaluation.h"
#include "facts/rule.h"

namespace cleave::facts {
namespace {

const RuleTable& rules() {
  static const RuleTable table = [] {
    RuleTable all;
    add_attention_rules(all);
    add_classical_rules(all);
    add_elementwise_rules(all);
    add_indexing_rules(all);
    add_layout_rules(all);
    add_network_rules(all);
    add_product_rules(all);
    add_reduction_rules(all);
    add_resampling_rules(all);
    add_reshape_rules(all);
    add_signal_rules(all);
    add_source_rules(all);
    add_window_rules(all);
    return all;
  }();
  return table;
}

bool is_index_type(ElementType type) {
  return type == ElementType::kInt64 || type == ElementType::kInt32 || type == ElementType::kBool;
}

/// How many elements a tensor has, if it is a scalar or list of a type whose contents we follow.
std::optional<size_t> trackable_count(const Facts& facts) {
  if (!is_index_type(facts.type) || !facts.shape || facts.shape->size() > 1) return std::nullopt;
  const std::optional<int64_t> count = facts.shape->empty() ? 1 : facts.shape->front().constant();
  if (!count || static_cast<uint64_t>(*count) > kMostTracked) return std::nullopt;
  return static_cast<size_t>(*count);
}

/// Arithmetic on Dims is 64-bit, so in a narrower type only constants that fit can be kept.
bool survives_in(ElementType type, Dim dim) {
  return type == ElementType::kInt64 ||
         (dim.constant() && dim.offset == static_cast<int32_t>(dim.offset));
}

bool has_contents(const Facts& facts) {
  return facts.constant || facts.evaluated ||
         (is_static(facts.contents) && facts.contents->size() == trackable_count(facts));
}

Extents extents_of(const Shape& shape) {
  Extents extents(shape.size());
  std::ranges::transform(shape, extents.begin(), &Dim::offset);
  return extents;
}

/// Floats and quantized numbers are weights unless they are few. Indices come in larger tables.
bool is_weight(const StoredTensor& tensor, int64_t most_indices) {
  constexpr int64_t kMostNumbers = 64;
  const bool is_table = is_index_type(tensor.type) || tensor.encoded.empty();
  return checked_product(tensor.dims) > (is_table ? most_indices : kMostNumbers);
}

ElementType stored_element_type(const Value& value) {
  const bool is_stored = value.stored && value.stored->type.is_tensor();
  return is_stored ? value.stored->type.element : ElementType::kUndefined;
}

}  // namespace

bool is_static(const std::optional<Shape>& shape) {
  return shape && std::ranges::all_of(*shape, [](Dim dim) { return dim.constant().has_value(); });
}

bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "*" || name == "-1" || name == "None" ||
         name == "unk" || name == "unknown" || name == "dynamic";
}

bool is_random(const Node& node) {
  return node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" ||
         (node.op == "Dropout" && node.input(2));
}

bool has_rule(const Node& node, int64_t opset) { return rules().find(node, opset) != nullptr; }

std::span<const size_t> shaping_inputs(const Node& node, int64_t opset) {
  const Rule* rule = rules().find(node, opset);
  return rule ? rule->shaping_inputs : std::span<const size_t>();
}

const Facts& Inference::operator[](const Value* value) {
  static const Facts kNothing;
  if (!value) return kNothing;
  if (value->id >= facts_.size()) facts_.resize(value->id + 1);
  return facts_[value->id];
}

void Inference::set(const Value* value, Facts facts) {
  const auto is_impossible = [](Dim dim) { return dim.constant() && dim.offset < 0; };
  if (facts.shape) facts.shape_level = dims_.level(*facts.shape);
  if (facts.rank() > kHighestRank ||
      (facts.shape && std::ranges::any_of(*facts.shape, is_impossible))) {
    facts.shape.reset();
  }
  facts.content_level = std::max(facts.content_level, facts.shape_level);

  constexpr size_t kMostInvented = 16;
  const std::optional<size_t> count = trackable_count(facts);
  if (facts.contents && facts.contents->size() != count) facts.contents.reset();
  if (facts.contents) {
    for (Dim& dim : *facts.contents) {
      if (!survives_in(facts.type, dim)) dim = dims_.integer(dims_.level(dim));
    }
    facts.content_level = dims_.level(*facts.contents);
  } else if (count && *count <= kMostInvented) {
    facts.contents.emplace(*count);
    for (Dim& dim : *facts.contents) dim = dims_.integer(facts.content_level);
  }
  if (value->id >= facts_.size()) facts_.resize(value->id + 1);
  facts_[value->id] = std::move(facts);
}

Facts Inference::of_input(const StoredType& type) {
  if (type.content != StoredType::Content::kTensor) return {};
  Facts facts{type.element};
  if (!type.shape) return facts;
  facts.shape.emplace();
  for (const StoredDim& dim : *type.shape) {
    if (dim.value >= 0) {
      facts.shape->emplace_back(*dim.value);
    } else {
      facts.shape->push_back(is_placeholder(dim.name) ? dims_.extent(0) : dims_.named(dim.name));
    }
  }
  return facts;
}

Facts Inference::of_constant(const StoredTensor& tensor) {
  Facts facts{.type = tensor.type,
              .shape = Shape(tensor.dims.begin(), tensor.dims.end()),
              .constant = &tensor};
  if (const std::optional<Array> contents =
          trackable_count(facts) ? decoded(tensor) : std::nullopt) {
    const std::vector<int64_t> listed = integers_of(*contents);
    facts.contents.emplace(listed.begin(), listed.end());
  }
  return facts;
}

Finding Inference::infer(const Node& node, int64_t opset, Level depth) {
  const Rule* rule = rules().find(node, opset);
  if (!rule || node.outputs.empty()) {
    for (const Value* output : node.outputs) {
      if (output) set(output, {stored_element_type(*output), {}, {}, depth, depth});
    }
    return {.load_check = LoadCheck::kUnknown};
  }
  Facts start{.content_level = is_random(node) ? depth : 0};
  for (const Value* input : node.inputs) {
    start.shape_level = std::max(start.shape_level, (*this)[input].shape_level);
    start.content_level = std::max(start.content_level, (*this)[input].content_level);
  }
  for (const size_t input : rule->shaping_inputs) {
    start.shape_level = std::max(start.shape_level, (*this)[node.input(input)].content_level);
  }
  Site site{node, opset, *this, dims_, depth, start.shape_level, {node.outputs.size(), start}};
  std::optional<std::string> contradiction;
  site.out().type = site.in(0).type;
  const auto forget_shapes = [&] {
    for (Facts& facts : site.outputs) {
      facts.shape.reset();
      facts.contents.reset();
    }
  };
  try {
    rule->apply(site);
    evaluate(site);
  } catch (Contradiction& found) {
    contradiction = std::move(found.what);
    forget_shapes();
  } catch (const Rejection&) {
    site.load_check = LoadCheck::kRejects;
    forget_shapes();
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i]) continue;
    Facts& facts = site.outputs[i];
    if (facts.type == ElementType::kUndefined) facts.type = stored_element_type(*node.outputs[i]);
    set(node.outputs[i], std::move(facts));
  }
  return {std::move(contradiction), site.load_check};
}

void Inference::evaluate(Site& site) try {
  // Each node earns the work that a shape takes, so all of it is linear in the size of the model.
  credit_ += 4 * static_cast<int64_t>(kHighestRank);
  const Node& node = site.node;
  const auto is_unknown = [&](const Value* input) { return input && !is_known(input); };
  const auto operands = std::span(node.inputs)
                            .first(node.op == "CastLike" ? std::min<size_t>(node.inputs.size(), 1)
                                                         : node.inputs.size());
  if (std::ranges::any_of(operands, is_unknown) || has_contents(site.out())) return;
  const Evaluator* evaluator = find_evaluator(node);
  if (!evaluator || site.load_check != LoadCheck::kAgrees) return;

  // Work is paid for before it is done, and a debt only stops what is larger than a shape.
  const auto most = std::clamp<int64_t>(credit_, kMostTracked, most_evaluated_);
  const auto pay_for = [&](const Facts& facts) {
    if (!is_static(facts.shape) || byte_width(facts.type) == 0) return false;
    const Extents extents = extents_of(*facts.shape);
    const int64_t count = checked_product(extents).value_or(most + 1);
    if (count > most || std::ranges::any_of(extents, [](int64_t each) { return each < 0; }))
      return false;
    credit_ -= count;
    return true;
  };
  Evaluation evaluation{site, {}, most};
  for (const Value* input : operands) {
    if (input && !pay_for((*this)[input])) return;
    if (!evaluation.inputs.emplace_back(array(input)) && input) return;
  }
  for (size_t i = 0; !evaluator->finds_shape && i < site.outputs.size(); ++i) {
    const Facts& facts = site.outputs[i];
    if (!pay_for(facts)) return;
    evaluation.outputs.push_back(Array::blank(facts.type, extents_of(*facts.shape)));
  }
  evaluator->apply(evaluation);
  if (evaluator->finds_shape) pay_for(site.out());

  for (size_t i = 0; i < evaluation.outputs.size(); ++i) {
    Facts& facts = site.outputs[i];
    if (trackable_count(facts)) {
      const std::vector<int64_t> listed = integers_of(evaluation.outputs[i]);
      facts.contents.emplace(listed.begin(), listed.end());
    } else {
      facts.evaluated = &arrays_.emplace_back(std::move(evaluation.outputs[i]));
    }
  }
} catch (const Decline&) {  // NOLINT(bugprone-empty-catch): the facts of the rule stand.
}

bool Inference::is_known(const Value* value) { return has_contents((*this)[value]); }

std::optional<Array> Inference::decoded(const StoredTensor& tensor) const {
  std::optional<std::string> bytes = reader_(tensor);
  if (!bytes) return std::nullopt;
  return Array{tensor.type, tensor.dims, *std::move(bytes)};
}

std::optional<Array> Inference::array(const Value* value) {
  const Facts& facts = (*this)[value];
  if (facts.evaluated) return *facts.evaluated;
  if (is_static(facts.contents)) {
    return Array{facts.type, extents_of(*facts.shape),
                 bytes_as(facts.type, extents_of(*facts.contents))};
  }
  if (!facts.constant || is_weight(*facts.constant, most_evaluated_)) return std::nullopt;
  return decoded(*facts.constant);
}

std::optional<std::vector<int64_t>> Inference::integers(const Value* value) {
  const Facts& facts = (*this)[value];
  if (facts.contents) {
    if (!is_static(facts.contents)) return std::nullopt;
    return extents_of(*facts.contents);
  }
  if (!is_index_type(facts.type)) return std::nullopt;
  const std::optional<Array> contents = facts.constant ? decoded(*facts.constant) : array(value);
  return contents ? std::optional(integers_of(*contents)) : std::nullopt;
}

std::optional<int64_t> Inference::integer(const Value* value) {
  const std::optional<Dim> only = (*this)[value].scalar();
  return only ? only->constant() : std::nullopt;
}

std::optional<std::vector<float>> Inference::reals(const Value* value) {
  const std::optional<Array> contents = array(value);
  if (!contents || contents->type != ElementType::kFloat32) return std::nullopt;
  std::vector<float> numbers(contents->size());
  contents->bytes.copy(reinterpret_cast<char*>(numbers.data()), contents->bytes.size());
  return numbers;
}

Facts Inference::either(const Facts& a, const Facts& b, Level choice) {
  Facts facts{.type = a.type == ElementType::kUndefined ? b.type : a.type,
              .shape_level = std::max({a.shape_level, b.shape_level, choice}),
              .content_level = std::max({a.content_level, b.content_level, choice})};
  if (a.contents == b.contents) facts.contents = a.contents;
  if (!a.shape || a.rank() != b.rank()) return facts;
  facts.shape = a.shape;
  for (size_t i = 0; i < a.shape->size(); ++i) {
    const Dim left = (*a.shape)[i];
    const Dim right = (*b.shape)[i];
    if (left == right) continue;
    const Dim larger = dims_.max(left, right);
    (*facts.shape)[i] =
        dims_.extent(std::max({choice, dims_.level(left), dims_.level(right)}), larger);
  }
  return facts;
}

Facts Inference::after_loop(const Facts& facts, Level loop) {
  Facts outside{.type = facts.type,
                .shape = facts.shape,
                .shape_level = std::min(facts.shape_level, loop - 1),
                .content_level = loop - 1};
  if (!outside.shape) return outside;
  for (Dim& dim : *outside.shape) {
    if (dims_.level(dim) >= loop) dim = dims_.extent(loop - 1, dims_.bound(dim, loop));
  }
  return outside;
}

}  // namespace cleave::facts
