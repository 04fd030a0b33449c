#include "emit/journal.h"

#include <set>
#include <tuple>
#include <unordered_map>

namespace cleave::emit {

using namespace ir;

void Journal::rewind(const Mark& mark) {
  forms_.resize(mark.forms);
  entries_.resize(mark.entries);
}

void Journal::add_form(const Value& sequence, std::string_view form, int generality,
                       std::string advice) {
  forms_.push_back({&sequence, form, generality, std::move(advice)});
}

void Journal::add_note(const Node* node, Diagnostic note) {
  entries_.push_back({&Report::notes, node, std::move(note)});
}

void Journal::add_remaining(const Node* node, Diagnostic reason) {
  entries_.push_back({&Report::remaining, node, std::move(reason)});
}

Report Journal::to_report() const {
  Report report;
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  for (auto [list, node, diagnostic] : entries_) {
    if (node) diagnostic.node = path_of(*node);
    if (seen.emplace(diagnostic.node, diagnostic.code, diagnostic.what).second) {
      (report.*list).push_back(std::move(diagnostic));
    }
  }
  std::vector<const FormEntry*> most_general;
  std::unordered_map<const Value*, size_t> positions;
  for (const FormEntry& entry : forms_) {
    const auto [position, is_new] = positions.try_emplace(entry.sequence, most_general.size());
    if (is_new) most_general.push_back(&entry);
    const FormEntry*& known = most_general[position->second];
    if (entry.generality > known->generality) known = &entry;
  }
  for (const FormEntry* entry : most_general) {
    const Node* producer = entry->sequence->producer;
    report.sequences.push_back({entry->sequence->name, producer ? path_of(*producer) : "",
                                std::string(entry->form), entry->advice});
  }
  return report;
}

}  // namespace cleave::emit
