#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cleave/report.h"
#include "graph/model.h"

namespace cleave::lower {

using namespace ir;

/// From the simplest to the most general.
enum class Form { kSlots, kSlices, kStack, kPacked };

/// What has happened so far. Lowering makes attempts that it may abandon, so it can be wound back.
class Journal {
 public:
  struct Mark {
    size_t forms = 0;
    size_t notes = 0;
    size_t remaining = 0;
    size_t changes = 0;
    size_t costs = 0;
  };

  Mark mark() const { return {forms_.size(), notes_.size(), remaining_.size(), changes_, costs_}; }
  void rewind(const Mark& mark);
  /// The part after the mark, for `append` to put back.
  Journal since(const Mark& mark) const;
  void append(const Journal& other);

  /// The output will differ from the input.
  void add_change() { ++changes_; }
  /// Something was emitted that unrolling the enclosing loop could make cheaper.
  void add_cost() { ++costs_; }
  bool has_changes_since(const Mark& mark) const { return changes_ > mark.changes; }
  bool has_costs_since(const Mark& mark) const { return costs_ > mark.costs; }

  void add_form(const Value& sequence, Form form, std::string advice);
  /// `node` may be null.
  void add_note(const Node* node, Diagnostic note) { notes_.push_back({node, std::move(note)}); }
  void add_remaining(const Node* node, Diagnostic reason) {
    remaining_.push_back({node, std::move(reason)});
  }

  /// Lists each sequence and diagnostic once, however often its node was inlined.
  Report to_report() const;

 private:
  struct FormEntry {
    const Value* sequence;
    Form form;
    std::string advice;
  };
  struct Entry {
    const Node* node;
    Diagnostic diagnostic;
  };

  static std::vector<Diagnostic> distinct(const std::vector<Entry>& entries);

  std::vector<FormEntry> forms_;
  std::vector<Entry> notes_;
  std::vector<Entry> remaining_;
  size_t changes_ = 0;
  size_t costs_ = 0;
};

}  // namespace cleave::lower
