#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cleave/report.h"
#include "graph/model.h"

namespace cleave::emit {

/// What the passes have to tell the user.
class Journal {
 public:
  struct Mark {
    size_t forms = 0;
    size_t entries = 0;
  };

  Mark mark() const { return {forms_.size(), entries_.size()}; }
  void rewind(const Mark& mark);

  /// Of several forms for one sequence, the report names the one of highest `generality`.
  void add_form(const ir::Value& sequence, std::string_view form, int generality,
                std::string advice);
  /// `node` may be null.
  void add_note(const ir::Node* node, Diagnostic note);
  void add_remaining(const ir::Node* node, Diagnostic reason);

  /// Lists each sequence and diagnostic once, however often its node was inlined.
  Report to_report() const;

 private:
  struct FormEntry {
    const ir::Value* sequence;
    std::string_view form;
    int generality;
    std::string advice;
  };
  struct Entry {
    std::vector<Diagnostic> Report::* list;
    const ir::Node* node;
    Diagnostic diagnostic;
  };

  std::vector<FormEntry> forms_;
  std::vector<Entry> entries_;
};

}  // namespace cleave::emit
