#include "lower/journal.h"

#include <set>
#include <tuple>
#include <unordered_map>

namespace cleave::lower {

void Journal::rewind(const Mark& mark) {
  forms_.resize(mark.forms);
  notes_.resize(mark.notes);
  remaining_.resize(mark.remaining);
  changes_ = mark.changes;
  costs_ = mark.costs;
}

Journal Journal::since(const Mark& mark) const {
  Journal part;
  part.forms_.assign(forms_.begin() + static_cast<ptrdiff_t>(mark.forms), forms_.end());
  part.notes_.assign(notes_.begin() + static_cast<ptrdiff_t>(mark.notes), notes_.end());
  part.remaining_.assign(remaining_.begin() + static_cast<ptrdiff_t>(mark.remaining),
                         remaining_.end());
  part.changes_ = changes_ - mark.changes;
  part.costs_ = costs_ - mark.costs;
  return part;
}

void Journal::append(const Journal& other) {
  forms_.insert(forms_.end(), other.forms_.begin(), other.forms_.end());
  notes_.insert(notes_.end(), other.notes_.begin(), other.notes_.end());
  remaining_.insert(remaining_.end(), other.remaining_.begin(), other.remaining_.end());
  changes_ += other.changes_;
  costs_ += other.costs_;
}

void Journal::add_form(const Value& sequence, Form form, std::string advice) {
  forms_.push_back({&sequence, form, std::move(advice)});
}

std::vector<Diagnostic> Journal::distinct(const std::vector<Entry>& entries) {
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::vector<Diagnostic> diagnostics;
  for (auto [node, diagnostic] : entries) {
    if (node) diagnostic.node = path_of(*node);
    if (seen.emplace(diagnostic.node, diagnostic.code, diagnostic.what).second) {
      diagnostics.push_back(std::move(diagnostic));
    }
  }
  return diagnostics;
}

Report Journal::to_report() const {
  std::vector<const FormEntry*> most_general;
  std::unordered_map<const Value*, size_t> positions;
  for (const FormEntry& entry : forms_) {
    const auto [position, is_new] = positions.try_emplace(entry.sequence, most_general.size());
    if (is_new) most_general.push_back(&entry);
    if (entry.form > most_general[position->second]->form) most_general[position->second] = &entry;
  }
  constexpr const char* kNames[] = {"Slots", "Slices", "Stack", "Packed"};
  Report report{.notes = distinct(notes_), .remaining = distinct(remaining_)};
  for (const FormEntry* entry : most_general) {
    const Node* producer = entry->sequence->producer;
    report.sequences.push_back({entry->sequence->name, producer ? path_of(*producer) : "",
                                kNames[static_cast<size_t>(entry->form)], entry->advice});
  }
  return report;
}

}  // namespace cleave::lower
