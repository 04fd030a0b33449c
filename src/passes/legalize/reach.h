#pragma once

#include <functional>
#include <vector>

#include "facts/inference.h"
#include "graph/model.h"

namespace cleave::legalize {

/// Some values of a linked model, with what they are computed from.
class Reach {
 public:
  /// The values whose shapes a runtime could use on something that the rewriter changed.
  Reach(const ir::Model& model, bool is_everything);
  /// The values from which a wrongly inferred extent could get to a Shape or Size node.
  static Reach of_shape_readers(const ir::Model& model, facts::Inference& facts);

  bool contains(const ir::Value* value) const {
    return value && (value->id >= is_reached_.size() || is_reached_[value->id]);
  }

 private:
  Reach() = default;
  void spread(const ir::Model& model, const std::vector<const ir::Value*>& starts,
              const std::function<bool(const ir::Value*)>& admits);

  std::vector<bool> is_reached_;  // By id. Values that are made later are all reached.
};

}  // namespace cleave::legalize
