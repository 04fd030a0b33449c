#include "passes/sequences/sequence.h"

#include "emit/ops.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/forms/list_ops.h"

namespace cleave::sequences {
namespace {

/// A position in a sequence with an inherited part, counted from the back as ONNX does; 0 is then
/// one past the last element.
std::optional<int64_t> from_back(Builder& b, const ListValue& sequence, Value* position) {
  const std::optional<Dim> index = b.facts(position).scalar();
  if (!index) return std::nullopt;
  if (index->constant()) return index->offset < 0 ? index->constant() : std::nullopt;
  return b.dims().sub(*index, *b.facts(length_of(b, sequence)).scalar()).constant();
}

bool is_in_back(Builder& b, const ListValue& sequence, std::optional<int64_t> position) {
  return position && *position < 0 &&
         b.dims().is_nonnegative(b.dims().add(known_length(b, sequence.list), *position));
}

}  // namespace

List ListValue::whole(Builder& b) const {
  if (!inherited) return unless_worn(b, list);
  inherited->lacked_elements = true;
  return chain(b, {prepended, inherited->first.whole(b), list}, std::nullopt);
}

Value* length_of(Builder& b, const ListValue& sequence) {
  Value* length = length_of(b, sequence.list);
  if (!sequence.inherited) return length;
  return add(b, sequence.inherited->length, add(b, length_of(b, sequence.prepended), length));
}

Value* element_at(Builder& b, const ListValue& sequence, Value* position) {
  if (!sequence.inherited) return element_at(b, sequence.list, position);
  const std::optional<int64_t> index = from_back(b, sequence, position);
  if (is_in_back(b, sequence, index))
    return element_at(b, sequence.list, scalar_constant(b, *index));
  if (index && b.dims().add(known_length(b, sequence.list), *index) == -1) {
    Inherited& inherited = *sequence.inherited;
    if (inherited.last) return inherited.last;
    inherited.lacked_last = true;
    return element_at(b, inherited.first, scalar_constant(b, -1));
  }
  return element_at(b, sequence.whole(b), position);
}

ListValue insert_element(Builder& b, ListValue sequence, Value* element, Value* position,
                         const std::optional<Demand>& demand) {
  if (!sequence.inherited)
    return {insert_element(b, std::move(sequence.list), element, position, demand)};
  const bool is_at_front = b.facts().integer(position) == 0;
  if (position && !is_at_front && from_back(b, sequence, position) != 0) {
    return {insert_element(b, sequence.whole(b), element, position, demand)};
  }
  List& end = is_at_front ? sequence.prepended : sequence.list;
  end = insert_element(b, std::move(end), element, is_at_front ? position : nullptr, demand);
  return sequence;
}

ListValue erase_element(Builder& b, ListValue sequence, Value* position) {
  if (sequence.inherited) {
    const std::optional<int64_t> index = position ? from_back(b, sequence, position) : -1;
    if (!is_in_back(b, sequence, index)) return {erase_element(b, sequence.whole(b), position)};
    position = scalar_constant(b, *index);
  }
  sequence.list = erase_element(b, std::move(sequence.list), position);
  return sequence;
}

Value* presence_of(Builder& b, const ListValue& sequence) {
  return sequence.is_present ? sequence.is_present : truth_constant(b, true);
}

Replacement ListCompound::fail_if(Builder& b, Value* must_be_false) const {
  ListValue guarded = sequence;
  const List list = unless_worn(b, sequence.list);
  add_wear(list, 1);
  std::vector<Value*> tensors = tensors_of(list);
  for (Value*& tensor : tensors) tensor = emit::fail_if(b, must_be_false, tensor);
  guarded.list = with_tensors(b, list, tensors);
  return wrap(std::move(guarded));
}

Replacement wrap(ListValue sequence) {
  return Replacement(std::make_shared<ListCompound>(std::move(sequence)));
}

const ListValue* list_in(const Replacement& replacement) {
  const auto* compound = dynamic_cast<const ListCompound*>(replacement.compound.get());
  return compound ? &compound->sequence : nullptr;
}

ListValue unwrap(const Replacement& last_use) {
  ListValue& sequence = dynamic_cast<ListCompound&>(*last_use.compound).sequence;
  if (last_use.compound.use_count() > 1) return sequence;
  return std::move(sequence);
}

}  // namespace cleave::sequences
