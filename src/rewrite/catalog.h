// What can be read off the original model before lowering it.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "graph/model.h"

namespace cleave::rewrite {

using namespace ir;

class Catalog {
 public:
  /// What a node holds, counting its subgraphs and the functions it calls.
  struct Summary {
    double nodes = 0;       ///< Not an integer, since nested calls can multiply out past 2^64.
    int nesting = 0;        ///< How deep its subgraphs and calls go.
    bool has_work = false;  ///< Whether it holds a node that must be rewritten.
    bool has_randomness = false;
    bool has_seeded_randomness = false;
  };

  /// Refuses functions that call themselves or nest too deep.
  Catalog(const Model& model, bool (*is_work)(const Node&));

  /// The local function that the node calls, if any.
  const Function* callee(const Node& node) const;
  const Summary& summary(const Graph& graph) const { return summaries_.at(&graph); }
  Summary summary(const Node& node) const;

 private:
  void summarize(const Graph& graph, int nesting);

  bool (*is_work_)(const Node&);
  std::map<std::tuple<std::string, std::string, std::string>, const Function*> functions_;
  std::unordered_map<const Graph*, Summary> summaries_;
};

}  // namespace cleave::rewrite
