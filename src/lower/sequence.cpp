#include "lower/sequence.h"

#include "lower/list_ops.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

/// A position in a sequence with an inherited part, counted from the back as ONNX does; 0 is then
/// one past the last element.
std::optional<int64_t> from_back(Builder& b, const Sequence& sequence, Value* position) {
  const std::optional<Dim> index = b.facts(position).scalar();
  if (!index) return std::nullopt;
  if (index->constant()) return index->offset < 0 ? index->constant() : std::nullopt;
  return b.dims().sub(*index, *b.facts(length_of(b, sequence)).scalar()).constant();
}

bool is_in_back(Builder& b, const Sequence& sequence, std::optional<int64_t> position) {
  return position && *position < 0 &&
         b.dims().is_nonnegative(b.dims().add(known_length(b, sequence.back), *position));
}

}  // namespace

const List& Sequence::whole() const {
  if (inherited) throw NeedsInherited{inherited};
  return back;
}

Value* length_of(Builder& b, const Sequence& sequence) {
  Value* length = length_of(b, sequence.back);
  if (!sequence.inherited) return length;
  return add(b, sequence.inherited->length, add(b, length_of(b, sequence.front), length));
}

Value* element_at(Builder& b, const Sequence& sequence, Value* position) {
  if (sequence.inherited) {
    const std::optional<int64_t> index = from_back(b, sequence, position);
    if (is_in_back(b, sequence, index))
      return element_at(b, sequence.back, scalar_constant(b, *index));
    if (index && b.dims().add(known_length(b, sequence.back), *index) == -1) {
      if (!sequence.inherited->last) throw NeedsInherited{sequence.inherited, true};
      return sequence.inherited->last;
    }
  }
  return element_at(b, sequence.whole(), position);
}

Sequence insert_element(Builder& b, Sequence sequence, Value* element, Value* position,
                        const std::optional<Demand>& demand) {
  if (!sequence.inherited)
    return {insert_element(b, std::move(sequence.back), element, position, demand)};
  const bool is_at_front = b.facts().integer(position) == 0;
  if (position && !is_at_front && from_back(b, sequence, position) != 0) {
    throw NeedsInherited{sequence.inherited};
  }
  List& end = is_at_front ? sequence.front : sequence.back;
  end = insert_element(b, std::move(end), element, is_at_front ? position : nullptr, demand);
  return sequence;
}

Sequence erase_element(Builder& b, Sequence sequence, Value* position) {
  if (sequence.inherited) {
    const std::optional<int64_t> index = position ? from_back(b, sequence, position) : -1;
    if (!is_in_back(b, sequence, index)) throw NeedsInherited{sequence.inherited};
    position = scalar_constant(b, *index);
  }
  sequence.back = erase_element(b, std::move(sequence.back), position);
  return sequence;
}

Value* presence_of(Builder& b, const Sequence& sequence) {
  return sequence.is_present ? sequence.is_present : truth_constant(b, true);
}

Binding fail_if(Builder& b, Value* must_be_false, Binding binding) {
  Sequence* sequence = std::get_if<Sequence>(&binding);
  if (!sequence) return fail_if(b, must_be_false, std::get<Value*>(binding));
  std::vector<Value*> tensors = tensors_of(sequence->back);
  for (Value*& tensor : tensors) tensor = fail_if(b, must_be_false, tensor);
  sequence->back = with_tensors(b, sequence->back, tensors);
  return binding;
}

}  // namespace cleave::lower
