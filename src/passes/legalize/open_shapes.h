// Finds where a shape stops being a constant, and what would make it one.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "emit/workspace.h"

namespace cleave::legalize {

using namespace emit;

/// Whether some output of the node has a shape that is not a constant.
bool has_open_shape(Workspace& workspace, const Node& node);

class OpenShapes {
 public:
  explicit OpenShapes(Workspace& workspace);

  /// Why such a node has one. Nothing if it only inherits it, from another node or from an input.
  std::optional<Diagnostic> explain(const Node& node) const;

 private:
  /// What keeps a value's contents from being known.
  struct Unknowns {
    bool on_data = false;
    bool on_open_shape = false;
    std::set<std::string> inputs{};  ///< Small ones, whose pinned values would be followed.
    const Node* unevaluated = nullptr;

    void add(const Unknowns& other);
  };

  void trace(const Graph& graph);
  Unknowns through(const Node& node) const;
  bool inherits(const Node& node) const;

  Workspace& workspace_;
  std::vector<Unknowns> unknowns_;  // By value id.
};

}  // namespace cleave::legalize
