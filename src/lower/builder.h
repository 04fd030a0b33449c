// Builds the lowered graphs, knowing the facts of each value as soon as it is made.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/refusal.h"
#include "cleave/targets.h"
#include "facts/inference.h"
#include "lower/journal.h"
#include "lower/opsets.h"

namespace cleave::lower {

using namespace facts;

/// The graph being lowered fails in every run that reaches the current node. Inside a branch or a
/// loop that need never happen, so only the main graph takes this for an invalid model.
struct CertainFailure : Refusal {
  using Refusal::Refusal;
};

/// Thrown when a list needs an empty tensor, but only an unknown operator knows of what type.
struct UnknownType {};

/// What all the builders of one model share.
struct Workspace {
  Model& model;
  Inference& facts;
  Target target;
  int64_t opset;
  size_t node_limit;
  bool has_pinned_dims;
  Journal journal{};
  /// The nodes whose shapes a runtime may get wrong as it loads the model.
  std::vector<std::pair<const Node*, LoadCheck>> load_checks{};
  std::unordered_set<const Node*> loops_without_trips{};  ///< Those that may make none.
  const Node* source = nullptr;  ///< The node being lowered, after which new ones are named.
};

struct Setting {
  Setting(std::string_view key, int64_t value) : name(key), integers{value} {}
  Setting(std::string_view key, std::vector<int64_t> values)
      : name(key), integers(std::move(values)), is_list(true) {}

  std::string_view name;
  std::vector<int64_t> integers;
  bool is_list = false;

  auto operator<=>(const Setting&) const = default;
};

class Builder {
 public:
  enum class Nesting { kBranch, kLoop };

  explicit Builder(Workspace& workspace);
  Builder(Builder& parent, Nesting nesting);
  /// Goes on with a finished graph: takes its nodes out, for the caller to put back among new ones.
  Builder(Workspace& workspace, Graph& graph, std::vector<Node*>& taken);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Workspace& workspace() const { return workspace_; }
  Graph& graph() const { return graph_; }
  Inference& facts() const { return workspace_.facts; }
  const Facts& facts(const Value* value) const { return workspace_.facts[value]; }
  Dims& dims() const { return workspace_.facts.dims(); }
  Journal& journal() const { return workspace_.journal; }
  const Target& target() const { return workspace_.target; }
  int64_t opset() const { return workspace_.opset; }
  Level depth() const { return depth_; }
  bool is_main() const { return parent_ == nullptr; }

  /// A value of our making, named after the node being lowered, with no producer or facts yet.
  Value* new_value(std::string_view role);
  /// A standard node of our making, named likewise, for `append`.
  Node new_node(std::string_view op, std::vector<Value*> inputs,
                const std::vector<Setting>& settings = {});
  Node& append(Node node);
  /// Records a value's facts, and that its shape and contents can be read here.
  void describe(Value* value, Facts facts);
  /// The same for the outputs of an appended node, by the shape rules.
  Finding infer(const Node& node);
  /// Adds what the caller knows about the extents of a value that was just made here.
  Value* assume(Value* value, const Shape& shape);

  /// Emits an operator, unless its result is a known constant or was emitted before.
  Value* op(std::string_view op, std::vector<Value*> inputs,
            const std::vector<Setting>& settings = {});
  std::vector<Value*> op_with_outputs(std::string_view op, std::vector<Value*> inputs,
                                      const std::vector<Setting>& settings, size_t outputs);
  /// No contents means zeros, or empty strings.
  Value* constant(ElementType type, std::vector<int64_t> dims, std::vector<int64_t> contents = {});
  /// One Constant node for the tensor, however often its graph is inlined here.
  Value* constant(const StoredTensor& tensor);
  /// A constant with the value's contents, or null if they are not known.
  Value* fold(const Value* value);
  /// Makes the value an output of this graph, through an Identity if it cannot be one itself.
  Value* add_output(Value* value);
  /// The value in a form that the target can pass between graphs.
  Value* for_other_graph(Value* value);

  /// The outermost builder that sees all the values. Work that cannot fail belongs there.
  Builder& outermost(const std::vector<Value*>& values);

  /// Records and asks whether a position is, in this graph, below `length` - 1 and not negative.
  void note_not_last(Dim position, Dim length) { not_last_ = {position, length}; }
  bool is_not_last(Dim position, Dim length) const {
    return not_last_ == std::pair(position, length) ||
           (parent_ && parent_->is_not_last(position, length));
  }

  struct Origin {
    Value* value;
    int64_t index;
    bool is_content;  ///< The Dim is among the value's contents, not among its extents.
    int64_t offset;   ///< The constant part of the Dim that is found there.
  };
  /// Where a Dim that differs from this one by a constant can be read, seen from here.
  const Origin* origin_of(Dim dim) const;
  /// Once nodes are abandoned, reading a Dim off one of them would bring it back to life.
  size_t count_origins() const { return origin_order_.size(); }
  void forget_origins(size_t first);

 private:
  using ConstantKey = std::tuple<ElementType, std::vector<int64_t>, std::vector<int64_t>>;
  using OpKey = std::tuple<std::string_view, std::vector<Value*>, std::vector<Setting>>;

  void note_origins(Value* value);
  Value* constant_before_opset_9(const StoredTensor& tensor);
  /// Each graph has its own copy of our constants, so that engines see them as constant.
  Value* localize(Value* value);
  bool is_our_constant(const Value* value) const;

  Workspace& workspace_;
  Builder* parent_ = nullptr;
  Graph& graph_;
  Level depth_ = 0;
  std::optional<std::pair<Dim, Dim>> not_last_;

  std::map<ConstantKey, Value*> constants_;
  std::unordered_map<const StoredTensor*, Value*> tensors_;
  std::map<OpKey, Value*> emitted_;
  std::unordered_map<uint32_t, Origin> origins_;  // By Dim::sum.
  std::vector<uint32_t> origin_order_;
};

}  // namespace cleave::lower
