// What a sequence of the input model becomes: a list, or inside a loop what one trip adds to a
// list.
#pragma once

#include <memory>
#include <optional>

#include "passes/sequences/forms/list.h"
#include "rewrite/walk.h"

namespace cleave::sequences {

using namespace rewrite;

struct Inherited;

/// The elements of `list`. With an inherited part: `prepended`, then that part, then `list`.
struct ListValue {
  List list;
  std::shared_ptr<Inherited> inherited{};
  List prepended{};
  Value* is_present = nullptr;  ///< For an optional sequence that may be absent, and then empty.

  /// All the elements, joined if the list is worn.
  List whole(Builder& b) const;
};

/// The list that a trip of a loop starts with, as long as the body only adds to it. Its elements
/// are not at hand, so the additions can leave the loop as scan outputs. A body that asks for them
/// all the same gets those of the first trip, and is rewritten again.
struct Inherited {
  ListValue first;
  Value* length = nullptr;
  Value* last = nullptr;  ///< Its last element, if the loop carries that.
  bool lacked_last = false;
  bool lacked_elements = false;
};

Value* length_of(Builder& b, const ListValue& sequence);
Value* element_at(Builder& b, const ListValue& sequence, Value* position);
ListValue insert_element(Builder& b, ListValue sequence, Value* element, Value* position,
                         const std::optional<Demand>& demand);
ListValue erase_element(Builder& b, ListValue sequence, Value* position);
/// A bool scalar.
Value* presence_of(Builder& b, const ListValue& sequence);

/// A ListValue as the walk holds it.
struct ListCompound final : Compound {
  explicit ListCompound(ListValue held) : sequence(std::move(held)) {}

  void on_bind(Builder& b, const Value& original) const override;
  void on_misuse(Walk& walk, const Value& original, const Node& reader) const override;
  Replacement fail_if(Builder& b, Value* must_be_false) const override;
  std::function<Replacement()> merge(Walk& walk, IfBuilder& branches, const Compound& otherwise,
                                     const Value* result) const override;
  Replacement pick(Walk& walk, Builder& b, std::span<const Compound* const> candidates,
                   Value* index, const Value& result) const override;
  std::unique_ptr<Carried> carry(Walk& walk, LoopBuilder& loop, std::any& guess,
                                 const Value* result, const Value& name) const override;
  void give_out(Walk& walk, Ports& ports, const Port& original) const override;

  ListValue sequence;
};

Replacement wrap(ListValue sequence);
/// Null if it is no list.
const ListValue* list_in(const Replacement& replacement);
/// Requires a list, which is moved out if nothing else holds it.
ListValue unwrap(const Replacement& last_use);

/// Records which form a sequence took, and what would allow a simpler one.
void report_form(Builder& b, const Value& original, const List& list, Form form);

}  // namespace cleave::sequences
