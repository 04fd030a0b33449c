#pragma once

#include <array>

#include "emit/builder.h"

namespace cleave::emit {

template <typename T>
using Both = std::array<T, 2>;  // The then side, and the else side.

/// An If under construction: its branches, and the tensors that they give.
class IfBuilder {
 public:
  explicit IfBuilder(Builder& outer)
      : outer_(outer),
        branches_{Builder(outer, Builder::Nesting::kBranch),
                  Builder(outer, Builder::Nesting::kBranch)} {}

  Builder& outer() { return outer_; }
  /// A branch's builder. A CertainFailure from here on is that branch's.
  Builder& enter(size_t side) { return branches_[side_at_work_ = side]; }
  size_t side_at_work() const { return side_at_work_; }

  /// Adds an output, which may be null. The declarations are those of the original branches.
  void add_output(Value* output, Both<Value*> results, Both<const Declaration*> declarations);
  /// One of two tensors, usable after `finish`. It goes away if nothing needs it.
  Value* choose(Value* if_true, Value* if_false);

  /// Appends the If. `head` brings the condition and the branches.
  void finish(Node head);

 private:
  Builder& outer_;
  Both<Builder> branches_;
  size_t side_at_work_ = 0;
  std::vector<Value*> outputs_;
};

}  // namespace cleave::emit
