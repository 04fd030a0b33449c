// What can be read off the original model before lowering it.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "graph/model.h"

namespace cleave::lower {

using namespace ir;

/// The operators that exist only for sequences.
bool is_sequence_op(const Node& node);

class Catalog {
 public:
  /// What a node holds, counting its subgraphs and the functions it calls.
  struct Summary {
    double nodes = 0;  ///< Not an integer, since nested calls can multiply out past 2^64.
    int call_depth = 0;
    bool has_sequences = false;
    bool has_randomness = false;
    bool has_seeded_randomness = false;
  };

  /// Refuses functions that call themselves or nest too deep.
  explicit Catalog(const Model& model);

  /// The local function that the node calls, if any.
  const Function* callee(const Node& node) const;
  const Summary& summary(const Graph& graph) const { return summaries_.at(&graph); }
  Summary summary(const Node& node) const;

 private:
  void summarize(const Graph& graph, int call_depth);

  std::map<std::tuple<std::string, std::string, std::string>, const Function*> functions_;
  std::unordered_map<const Graph*, Summary> summaries_;
};

}  // namespace cleave::lower
