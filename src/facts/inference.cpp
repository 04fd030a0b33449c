#include "facts/inference.h"

#include <algorithm>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

const RuleTable& rules() {
  static const RuleTable table = [] {
    RuleTable all;
    add_attention_rules(all);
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

/// How many elements a tensor has, if it is a scalar or list of a type whose contents we follow.
std::optional<size_t> trackable_count(const Facts& facts) {
  using enum ElementType;
  if (facts.type != kInt64 && facts.type != kInt32 && facts.type != kBool) return std::nullopt;
  if (!facts.shape || facts.shape->size() > 1) return std::nullopt;
  const std::optional<int64_t> count = facts.shape->empty() ? 1 : facts.shape->front().constant();
  if (!count || static_cast<size_t>(*count) > kMostTracked) return std::nullopt;
  return static_cast<size_t>(*count);
}

/// Arithmetic on Dims is 64-bit, so in a narrower type only constants that fit can be kept.
bool survives_in(ElementType type, Dim dim) {
  return type == ElementType::kInt64 ||
         (dim.constant() && dim.offset == static_cast<int32_t>(dim.offset));
}

bool is_static(const std::optional<Shape>& shape) {
  return shape && std::ranges::all_of(*shape, [](Dim dim) { return dim.constant().has_value(); });
}

ElementType stored_element_type(const Value& value) {
  const bool is_stored = value.stored && value.stored->type.is_tensor();
  return is_stored ? value.stored->type.element : ElementType::kUndefined;
}

}  // namespace

bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "*" || name == "-1" || name == "None" ||
         name == "unk" || name == "unknown" || name == "dynamic";
}

bool is_random(const Node& node) {
  return node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" ||
         (node.op == "Dropout" && node.input(2));
}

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
  if (const std::optional<Numbers> numbers =
          trackable_count(facts) ? reader_(tensor) : std::nullopt) {
    facts.contents.emplace(numbers->integers.begin(), numbers->integers.end());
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

std::optional<std::vector<int64_t>> Inference::integers(const Value* value) {
  const Facts& facts = (*this)[value];
  if (facts.contents) {
    if (!is_static(facts.contents)) return std::nullopt;
    std::vector<int64_t> constants;
    for (const Dim dim : *facts.contents) constants.push_back(dim.offset);
    return constants;
  }
  if (!facts.constant || facts.type == ElementType::kFloat32) return std::nullopt;
  std::optional<Numbers> numbers = reader_(*facts.constant);
  return numbers ? std::optional(std::move(numbers->integers)) : std::nullopt;
}

std::optional<int64_t> Inference::integer(const Value* value) {
  const std::optional<Dim> only = (*this)[value].scalar();
  return only ? only->constant() : std::nullopt;
}

std::optional<std::vector<float>> Inference::reals(const Value* value) {
  const Facts& facts = (*this)[value];
  if (facts.type != ElementType::kFloat32 || !facts.constant) return std::nullopt;
  std::optional<Numbers> numbers = reader_(*facts.constant);
  return numbers ? std::optional(std::move(numbers->reals)) : std::nullopt;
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
