#pragma once

#include <vector>

#include "graph/model.h"

namespace cleave::legalize {

/// The values of a linked model whose shapes a runtime could use on something that the rewriter
/// changed: those that follow a rewrite, and all that they are computed from.
class Reach {
 public:
  Reach(const ir::Model& model, bool is_everything);

  bool contains(const ir::Value* value) const {
    return value && (value->id >= is_reached_.size() || is_reached_[value->id]);
  }

 private:
  std::vector<bool> is_reached_;  // By id. Values that are made later are all reached.
};

}  // namespace cleave::legalize
