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

/// Thrown by a rule when load-time inference refuses its node, whatever the kernel would do.
struct Rejection {};

/// A node as its rule sees it. The first output starts with the first input's type; nothing else
/// is known of the outputs.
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
  /// The same for a list of which only some entries may be known. Absent if it is left out.
  std::optional<std::vector<Dim>> dims_in(std::string_view attribute, size_t input) const;
  ElementType type(std::string_view attribute, ElementType otherwise) const {
    return static_cast<ElementType>(integer(attribute, static_cast<int64_t>(otherwise)));
  }
  /// A list of axes, mapped to [0, rank). All of them if it is left out.
  std::optional<std::vector<size_t>> axes(std::optional<std::vector<int64_t>> listed,
                                          size_t rank) const;
  /// Maps an axis to [0, rank), for a kernel that always checks it.
  size_t axis(int64_t axis, size_t rank) const;
  /// The length of a 1-D input, if it is known and could be a rank.
  std::optional<size_t> length_of(size_t input) const;

  /// An extent that the rule cannot work out.
  Dim unknown() const { return dims.extent(shape_level); }
  Shape unknown(size_t rank) const;
  /// The extents that a 1-D input lists.
  std::optional<Shape> shape_in(size_t input) const;
  /// What an integer input with one element holds.
  Dim extent_in(size_t input) const { return in(input).scalar().value_or(unknown()); }
  /// The shape of an input that must have this rank; unknown extents if its shape is unknown.
  Shape shape_of_rank(size_t input, size_t rank) const;
  /// Two extents that must be equal for the node to run.
  Dim same(Dim a, Dim b) const;
  std::optional<Shape> broadcast(const std::optional<Shape>& a,
                                 const std::optional<Shape>& b) const;

  // What load-time inference insists on. Each throws a Rejection if it is known not to hold.
  static void require(bool holds) {
    if (!holds) throw Rejection{};
  }
  static void require_same(Dim a, Dim b) { require(a == b || !a.constant() || !b.constant()); }
  static void require_nonnegative(Dim dim) { require(!dim.constant() || dim.offset >= 0); }
  static void require_multiple(Dim dim, int64_t factor) {
    require(factor > 0 && (!dim.constant() || dim.offset % factor == 0));
  }
  void require_rank(size_t input, size_t lowest, size_t highest) const;
  void require_rank(size_t input, size_t rank) const { require_rank(input, rank, rank); }
  /// An axis of the first input.
  void require_axis(int64_t axis) const;

  /// Notes that load-time inference may get an output wrong if it has a number for this extent.
  void misjudged_from(Dim extent);
};

/// The versions of its domain that a rule was written for.
struct OpsetRange {
  int64_t first = 1;
  int64_t last = kNewestOpset;
};

struct Rule {
  void (*apply)(Site&);
  /// The inputs whose contents, and not only whose shapes, decide the outputs' shapes.
  std::vector<size_t> shaping_inputs{};
};

class RuleTable {
 public:
  using Names = std::initializer_list<std::string_view>;

  /// Operators of the standard domain.
  void add(Names ops, OpsetRange opsets, const Rule& rule) { add("", ops, opsets, rule); }
  /// onnxruntime's own operators, whose domain has only ever had one version.
  void add_microsoft(Names ops, const Rule& rule) { add("com.microsoft", ops, {1, 1}, rule); }
  void add_classical(Names ops, const Rule& rule) { add("ai.onnx.ml", ops, {1, 5}, rule); }
  const Rule* find(const Node& node, int64_t opset) const;

 private:
  struct Entry {
    std::string_view domain;
    OpsetRange opsets;
    Rule rule;
  };

  void add(std::string_view domain, Names ops, OpsetRange opsets, const Rule& rule);

  std::unordered_map<std::string_view, std::vector<Entry>> entries_;
};

/// From the given opset to the newest whose operators have been read.
constexpr OpsetRange since(int64_t opset) { return {.first = opset}; }

/// The rule of an operator whose first output is shaped as its first input.
void same_shape(Site& site);

void add_attention_rules(RuleTable& table);
void add_classical_rules(RuleTable& table);
void add_elementwise_rules(RuleTable& table);
void add_indexing_rules(RuleTable& table);
void add_layout_rules(RuleTable& table);
void add_network_rules(RuleTable& table);
void add_product_rules(RuleTable& table);
void add_reduction_rules(RuleTable& table);
void add_resampling_rules(RuleTable& table);
void add_reshape_rules(RuleTable& table);
void add_signal_rules(RuleTable& table);
void add_source_rules(RuleTable& table);
void add_window_rules(RuleTable& table);

}  // namespace cleave::facts
