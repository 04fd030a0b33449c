#pragma once

#include <vector>

#include "emit/builder.h"

namespace cleave::emit {

/// An attempt at a rewrite. Unless it is committed, the end of its scope undoes it: the journal and
/// the tally are as before, and the builders no longer share its operators or read an extent off
/// one. Its nodes stay valid, for constants are still shared, until pruning removes the unused.
class Transaction {
 public:
  explicit Transaction(Builder& b);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit() { is_committed_ = true; }
  /// What the attempt has added to the tally so far.
  Tally added() const;

 private:
  struct Scope {
    Builder* builder;
    size_t origins;
    size_t shared;
  };

  Workspace& workspace_;
  Journal::Mark journal_;
  Tally tally_;
  std::vector<Scope> scopes_;  // The builder and those around it, into which work is hoisted.
  bool is_committed_ = false;
};

}  // namespace cleave::emit
