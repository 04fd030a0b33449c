// The walk over the original model. It only reads that model; each node is either copied into a
// Builder or replaced there, and each value is bound to what it has become.
#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cleave/lower.h"
#include "lower/catalog.h"
#include "lower/kept.h"
#include "lower/memo.h"
#include "lower/sequence.h"

namespace cleave::lower {

using Bindings = std::vector<Binding>;
using Demands = std::vector<std::optional<Demand>>;

/// Thrown when one more sequence turns out to have to stay, so that the walk starts again.
struct Restart {};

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

/// Whether a graph becomes the builder's graph, or its nodes join those already there.
enum class Placement { kOwnGraph, kInline };

class Lowering {
 public:
  Lowering(Workspace& shared, const Catalog& model_catalog, KeptSequences& kept_sequences,
           const LowerOptions& chosen, size_t original_values);

  /// Lowers a graph's nodes with its inputs bound as given, and returns its outputs.
  Bindings lower_graph(Builder& b, const Graph& graph, Bindings inputs, Placement placement,
                       const Demands& demands = {});

  /// A null tensor for an input that is left out.
  Binding lookup(const Value* original) const;
  /// The same, moved out if this is its last reader.
  Binding take(const Value* original);
  Value* tensor(const Value* original, const Node& reader);
  Value* tensor(const Binding& binding, const Value* original, const Node& reader);
  bool is_lowered_sequence(const Value* original) const;
  void bind(Builder& b, const Value* original, Binding binding);
  void bind_outputs(Builder& b, const Node& node, Bindings bindings);
  std::optional<Demand> demand_on(const Value* original) const;
  Demands demands_on(const Node& node) const;
  /// Whether the node holds or reads a sequence, or reads anything computed from one.
  bool is_involved(const Node& node) const;

  /// Whether a runtime may know more about the node's input shapes than it did in the original.
  bool sees_new_shapes(const Node& node) const;

  /// A value that stands for an original one in the same place, with no facts yet.
  Value* copy_value(Builder& b, const Value* original, bool is_touched);
  /// Copies of the node that have no outputs yet: bare, and with lowered inputs.
  Node copy_without_inputs(const Node& node) const;
  Node copy_head(const Node& node);
  /// Appends the node with outputs like the original's, binds them, and leaves the facts open.
  Node& append_copy(Builder& b, Node head, const Node& original);
  /// Copies an ordinary node.
  void copy_node(Builder& b, Node head, const Node& original);
  /// Makes `graph` the node's subgraph in place of `original`.
  void attach(Node& node, const Graph& original, Graph& graph);

  Workspace& workspace;
  const Catalog& catalog;
  KeptSequences& kept;
  const LowerOptions& options;
  Memo memo;
  /// The attributes of the function call being inlined.
  std::vector<const Attribute*> call_attributes;

 private:
  void lower_node(Builder& b, const Node& node);
  void dispatch(Builder& b, const Node& node);
  const Node& with_call_attributes(const Node& node);
  void lower_initializers(Builder& b, const Graph& graph);
  void copy_annotations(Builder& b, const Graph& graph);
  void find_demands(const Graph& graph, const Demands& on_outputs, Level level);
  bool is_last_reader(const Value* original) const;

  std::vector<Binding> bindings_;  // By id of the original value.
  std::unordered_map<const Value*, Demand> demands_;
  Placement placement_ = Placement::kOwnGraph;
  const Node* current_ = nullptr;
};

/// Marks the tensors among the results of a node that is gone, and returns them all.
Bindings touched(Bindings results);

// One function for each kind of node. Those that return false leave the node to be copied.
bool lower_sequence_op(Lowering& lowering, Builder& b, const Node& node);
void lower_split(Lowering& lowering, Builder& b, const Node& node);
bool lower_if(Lowering& lowering, Builder& b, const Node& node);
bool lower_loop(Lowering& lowering, Builder& b, const Node& node);
bool lower_sequence_map(Lowering& lowering, Builder& b, const Node& node);
void lower_call(Lowering& lowering, Builder& b, const Node& node, const Function& function);
/// Scan, and any other operator with subgraphs: only their insides change.
void lower_other_control_flow(Lowering& lowering, Builder& b, const Node& node);

/// Records which form a sequence took, and what would allow a simpler one.
void report_form(Builder& b, const Value& original, const List& list, Form form);

}  // namespace cleave::lower
