// Builds the lowered graphs, knowing the facts of each value as soon as it is made.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "emit/opsets.h"
#include "emit/workspace.h"

namespace cleave::emit {

/// An attribute that is an integer or a list of them.
struct IntAttribute {
  IntAttribute(std::string_view key, int64_t value) : name(key), integers{value} {}
  IntAttribute(std::string_view key, std::vector<int64_t> values)
      : name(key), integers(std::move(values)), is_list(true) {}

  std::string_view name;
  std::vector<int64_t> integers;
  bool is_list = false;

  auto operator<=>(const IntAttribute&) const = default;
};

class Builder {
 public:
  enum class Nesting { kBranch, kLoop };

  /// These start a new graph or, if one is given, add to its end.
  explicit Builder(Workspace& workspace, Graph* graph = nullptr);
  Builder(Builder& parent, Nesting nesting, Graph* graph = nullptr);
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
                const std::vector<IntAttribute>& attributes = {});
  Node& append(Node node);
  /// Appends a node that was taken out of this graph.
  void put_back(Node& node);
  /// If the node is a constant of our making that this graph already has, that one.
  Value* twin_of(const Node& node) const;
  /// Records a value's facts, and that its shape and contents can be read here.
  void describe(Value* value, Facts facts);
  /// The same for the outputs of an appended node, by the shape rules.
  Finding infer(const Node& node);
  /// Adds what the caller knows about the extents of a value that was just made here.
  Value* assume(Value* value, const Shape& shape);

  /// Emits an operator, unless its result is a known constant or was emitted before.
  Value* op(std::string_view op, std::vector<Value*> inputs,
            const std::vector<IntAttribute>& attributes = {});
  std::vector<Value*> op_with_outputs(std::string_view op, std::vector<Value*> inputs,
                                      const std::vector<IntAttribute>& attributes, size_t outputs);
  /// Emits an operator even if its result is known.
  Value* unshared_op(std::string_view op, std::vector<Value*> inputs,
                     const std::vector<IntAttribute>& attributes = {});
  /// No contents means zeros, or empty strings. A model must not keep one of undefined type.
  Value* constant(ElementType type, std::vector<int64_t> dims,
                  const std::vector<int64_t>& contents = {});
  Value* constant(Array contents);
  /// One Constant node for the tensor, however often its graph is inlined here.
  Value* constant(const StoredTensor& tensor);
  /// A constant with the value's contents, or null if they are not known or would take much room.
  Value* fold(const Value* value);
  /// Whether the value is a Constant of our making that is cheap to copy.
  bool is_made_constant(const Value* value) const;
  /// Makes the value an output of this graph, through an Identity if it cannot be one itself.
  Value* add_output(Value* value);

  /// The outermost builder that sees all the values. Work that cannot fail belongs there.
  Builder& outermost(const std::vector<Value*>& values);

  /// Records and asks whether a position is, in this graph, below `length` - 1 and not negative.
  void note_not_last(Dim position, Dim length) { not_last_ = {position, length}; }
  bool is_not_last(Dim position, Dim length) const {
    return not_last_ == std::pair(position, length) ||
           (parent_ && parent_->is_not_last(position, length));
  }

  /// A value whose shape or contents hold a Dim, so that a node can read it there.
  struct Origin {
    Value* value;
    int64_t index;
    bool is_content;  ///< The Dim is among the value's contents, not among its extents.
    int64_t offset;   ///< The constant part of the Dim that is found there.
  };
  /// Where a Dim that differs from this one by a constant can be read, seen from here.
  const Origin* origin_of(Dim dim) const;

 private:
  friend class Transaction;

  using ConstantKey = std::tuple<ElementType, std::vector<int64_t>, std::string>;
  using OpKey = std::tuple<std::string_view, std::vector<Value*>, std::vector<IntAttribute>>;

  void note_origins(Value* value);
  void note_constant(const Node& node);
  Value* constant_before_opset_9(const StoredTensor& tensor);
  /// Each graph has its own copy of our constants, so that engines see them as constant.
  Value* localize(Value* value);

  Workspace& workspace_;
  Builder* parent_ = nullptr;
  Graph& graph_;
  Level depth_ = 0;
  std::optional<std::pair<Dim, Dim>> not_last_;

  std::map<ConstantKey, Value*> constants_;
  std::unordered_map<const StoredTensor*, Value*> tensors_;
  std::map<OpKey, Value*> shared_;
  std::vector<std::map<OpKey, Value*>::iterator> shared_order_;
  std::unordered_map<uint32_t, Origin> origins_;  // By Dim::sum.
  std::vector<uint32_t> origin_order_;
};

}  // namespace cleave::emit
