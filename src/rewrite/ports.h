#pragma once

#include <string>
#include <unordered_map>

#include "rewrite/walk.h"

namespace cleave::rewrite {

/// The inputs and outputs of the new main graph, each with a name of its own.
class Ports {
 public:
  Ports(Walk& walk, Builder& main) : walk_(walk), b_(main) {}

  Builder& builder() const { return b_; }

  /// Rewrites the main graph, from its inputs to its outputs.
  void rewrite(const Graph& original);

  Value* add_input(const std::string& name, const Declaration* declaration);
  /// The value, or a copy of it, under this name. The caller declares it and adds it to the graph.
  Value* name_output(Value* value, const std::string& name);
  /// Adds an output that stands for part of `original`. Unless its shape is known, it is declared
  /// with that of `otherwise`.
  void add_output(Value* value, const std::string& name, const Port& original,
                  const StoredType& otherwise);

 private:
  Replacement take_in(const Port& port);
  void claim(Value* value, const std::string& name);

  Walk& walk_;
  Builder& b_;
  std::unordered_map<std::string, Value*> by_name_;
  /// The new ports that stand for each of the original's, which may be given out again.
  std::unordered_map<const Value*, std::vector<Port>> parts_;
};

}  // namespace cleave::rewrite
