#pragma once

#include <functional>
#include <vector>

#include "emit/workspace.h"

namespace cleave::legalize {

/// Whether anything was pinned or rewritten. onnxruntime plans buffers and merges nodes across a
/// whole graph, so any change can make it act on a wrong shape that did no harm before.
bool is_rewritten(const emit::Workspace& workspace);

/// Some values of a linked model, with what they are computed from.
class Reach {
 public:
  /// The values from which a wrongly inferred extent could get to a Shape or Size node.
  static Reach of_shape_readers(const ir::Model& model, facts::Inference& facts);
  /// The values whose stored ranks are all that can tell onnxruntime those of a Scan's results.
  static Reach of_rankless_scans(const ir::Model& model, facts::Inference& facts);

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
