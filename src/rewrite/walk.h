// The walk over the input model. It only reads that model: each node is replaced by a pattern or
// copied into a Builder, and each value is bound to what it has become.
#pragma once

#include <map>
#include <typeinfo>
#include <vector>

#include "rewrite/catalog.h"
#include "rewrite/pattern.h"

namespace cleave::rewrite {

/// Builds the workspace's main graph anew, and says whether any pattern replaced anything.
bool walk_model(Workspace& workspace, const Catalog& catalog, const Patterns& patterns);

/// Whether a graph becomes the builder's graph, or its nodes join those already there.
enum class GraphMode { kOwnGraph, kInline };

class Walk {
 public:
  Walk(Workspace& workspace, const Catalog& catalog, const Patterns& patterns, size_t values)
      : workspace_(workspace), catalog_(catalog), patterns_(patterns), replacements_(values) {}

  Workspace& workspace() const { return workspace_; }
  const LowerOptions& options() const { return workspace_.options; }
  const Catalog& catalog() const { return catalog_; }
  const Patterns& patterns() const { return patterns_; }
  /// Requires that the state was added to the patterns.
  template <typename State>
  State& state() const {
    for (auto each = patterns_.states().begin();; ++each) {
      PassState& state = **each;
      if (typeid(state) == typeid(State)) return static_cast<State&>(state);
    }
  }

  /// Has the walk made again, for a pattern that has learnt something too late. This one goes on,
  /// to find all such things at once.
  void repeat() { will_repeat_ = true; }
  bool will_repeat() const { return will_repeat_; }

  /// Rewrites a graph's nodes with its inputs bound as given, and returns its outputs. For
  /// `destinations` see PassState::enter.
  Replacements rewrite_graph(Builder& b, const Graph& graph, Replacements inputs, GraphMode mode,
                             std::span<Value* const> destinations = {});
  /// The same for the body of the function that the node calls, inline.
  Replacements rewrite_call(Builder& b, const Node& node);
  /// A number for the chain of calls that is being inlined.
  size_t call_site() const { return call_.site; }

  const Replacement& lookup(const Value* original) const;
  /// The same, moved out if this is its last reader, so that a compound can be edited in place.
  Replacement take(const Value* original);
  Value* tensor(const Value* original, const Node& reader);
  Value* tensor(const Replacement& replacement, const Value* original, const Node& reader);

  /// Whether the node holds work for a pattern, or reads anything that a rewrite made.
  bool follows_rewrite(const Node& node) const;
  /// Whether a runtime may know more about the node's input shapes than it did in the original.
  bool sees_new_shapes(const Node& node) const;

  /// A value that stands for an original one in the same place, with no facts yet.
  Value* copy_value(Builder& b, const Value* original, bool follows_rewrite);
  /// Copies of the node that have no outputs yet: bare, and with its inputs looked up.
  Node copy_without_inputs(const Node& node) const;
  Node copy_head(const Node& node);
  /// Appends the node with outputs like the original's, and leaves their facts open.
  Node& append_copy(Builder& b, Node head, const Node& original);
  /// What happens to a node that no pattern takes.
  Replacements copy_node(Builder& b, const Node& node);
  /// Makes `graph` the node's subgraph in place of `original`.
  void attach(Node& node, const Graph& original, Graph& graph);

 private:
  struct Call {
    size_t site = 0;
    std::vector<const Attribute*> attributes{};
  };

  void rewrite_node(Builder& b, const Node& node);
  Outcome try_patterns(Builder& b, const Node& node);
  void bind(Builder& b, const Value& original, Replacement replacement);
  const Node& with_call_attributes(const Node& node);
  void copy_initializers(Builder& b, const Graph& graph);
  void copy_annotations(Builder& b, const Graph& graph);
  bool is_last_reader(const Value* original) const;

  Workspace& workspace_;
  const Catalog& catalog_;
  const Patterns& patterns_;
  Replacements replacements_;  // By id of the original value.
  GraphMode mode_ = GraphMode::kOwnGraph;
  Call call_;
  std::map<std::pair<size_t, const Node*>, size_t> call_sites_;
  bool will_repeat_ = false;
};

/// Refuses a model in which the value is read as a tensor, but is none.
[[noreturn]] void refuse_as_tensor(const Value& original);

/// The replacement, in runs where `must_be_false` is; any other run that uses it fails.
Replacement fail_if(Builder& b, Value* must_be_false, const Replacement& replacement);

}  // namespace cleave::rewrite
