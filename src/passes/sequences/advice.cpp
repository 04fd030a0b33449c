// Says what stands between a sequence and a simpler form.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "passes/sequences/sequence.h"
#include "passes/specialize/specialize.h"

namespace cleave::sequences {
namespace {

std::string advice_for_packed(const Elements& elements) {
  if (!elements.axes) {
    return "its elements' ranks differ or are unknown; one known rank would allow Stack or Slices";
  }
  std::vector<size_t> ragged;
  for (size_t i = 0; i < elements.axes->size(); ++i) {
    if ((*elements.axes)[i].is_ragged) ragged.push_back(i);
  }
  return fmt::format("its elements may differ on axes {}; one such axis would allow Slices",
                     fmt::join(ragged, ", "));
}

std::string advice_for_unknown_length(Builder& b, const List& list) {
  if (form_of(list) == Form::kSlots) return "a constant position would allow Slots";
  const Dim length = known_length(b, list);
  if (length.constant()) return "";
  const std::set<std::string> names = b.dims().deciding_names(length);
  if (names.empty()) return "its length is decided at run time";
  return specialize::pin_options(names) + " would fix its length";
}

}  // namespace

void report_form(Builder& b, const Value& original, const List& list, Form form) {
  std::string advice;
  if (form == Form::kPacked) {
    advice = advice_for_packed(elements_of(b, list));
  } else if (form != Form::kSlots) {
    advice = advice_for_unknown_length(b, list);
  }
  constexpr std::string_view kNames[] = {"Slots", "Slices", "Stack", "Packed"};
  const auto generality = static_cast<int>(form);
  b.journal().add_form(original, kNames[generality], generality, std::move(advice));
}

void ListCompound::on_bind(Builder& b, const Value& original) const {
  if (!sequence.inherited) report_form(b, original, sequence.list, form_of(sequence.list));
}

}  // namespace cleave::sequences
