// What a shape rule is, and what it is given.
#pragma once

#include <initializer_list>
#include <string_view>
#include <unordered_map>

#include "facts/inference.h"

namespace cleave::facts {

/// Longer lists are data, not shapes, and their contents are not followed.
constexpr size_t kMostTracked = 256;
/// A shape of higher rank counts as unknown.
constexpr size_t kHighestRank = 64;

/// Thrown by a rule when its node fails in every run.
struct Contradiction {
  std::string what;
};

/// A node as its rule sees it. Each output starts with the first input's type and no shape.
struct Site {
  const Node& node;
  int64_t opset;
  Inference& inference;
  Dims& dims;
  Level depth;
  Level shape_level;
  std::vector<Facts> outputs;
  LoadCheck load_check = LoadCheck::kAgrees;

  bool has(size_t input) const { return node.input(input) != nullptr; }
  /// Nothing is known about an input that is left out.
  const Facts& in(size_t input) const { return inference[node.input(input)]; }
  Facts& out() { return outputs.front(); }
  /// Sets what a later output has, if the node has that output.
  void set_output(size_t output, ElementType type, const std::optional<Shape>& shape);

  int64_t integer(std::string_view attribute, int64_t otherwise) const {
    return node.integer(attribute).value_or(otherwise);
  }
  std::string_view text(std::string_view attribute, std::string_view otherwise) const;
  /// A list that some opsets give as an attribute and others as an input. Empty if it is left out;
  /// absent if it is only known at run time.
  std::optional<std::vector<int64_t>> list(std::string_view attribute, size_t input) const;
  /// Maps an axis to [0, rank).
  size_t axis(int64_t axis, size_t rank) const;
  /// The length of a 1-D input, if it is known and could be a rank.
  std::optional<size_t> length_of(size_t input) const;

  /// An extent that the rule cannot work out.
  Dim unknown() const { return dims.extent(shape_level); }
  Shape unknown(size_t rank) const;
  /// The extents that a 1-D input lists.
  std::optional<Shape> shape_in(size_t input) const;
  /// Two extents that must be equal for the node to run.
  Dim same(Dim a, Dim b) const;
  std::optional<Shape> broadcast(const std::optional<Shape>& a,
                                 const std::optional<Shape>& b) const;
};

struct Rule {
  /// Null where all we know is that the outputs' shapes follow from the inputs.
  void (*apply)(Site&) = nullptr;
  /// The inputs whose contents, and not only whose shapes, decide the outputs' shapes.
  std::vector<size_t> shaping_inputs{};
};

class RuleTable {
 public:
  void add(std::initializer_list<std::string_view> ops, const Rule& rule) {
    for (const std::string_view op : ops) rules_.emplace(op, rule);
  }
  const Rule* find(std::string_view op) const {
    const auto found = rules_.find(op);
    return found == rules_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string_view, Rule> rules_;
};

void add_elementwise_rules(RuleTable& table);
void add_layout_rules(RuleTable& table);
void add_indexing_rules(RuleTable& table);
void add_network_rules(RuleTable& table);

}  // namespace cleave::facts
