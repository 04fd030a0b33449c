#include "lower/declarations.h"

namespace cleave::lower {
namespace {

bool is_left_alone(Builder& b, const Value* value, const Declaration* original) {
  if (!original) return false;
  const StoredType& type = original->type;
  const bool may_be_tensor =
      !type.is_sequence && !type.is_optional && type.content != StoredType::Content::kOther;
  return !may_be_tensor || !(b.workspace().has_pinned_dims || value->is_touched);
}

const Declaration* reconcile(Builder& b, const Value* value, const Declaration& original,
                             bool needs_proof) {
  if (!original.type.shape) return &original;
  const Facts& facts = b.facts(value);
  StoredType type = original.type;
  const StoredType known = type_from_facts(b, value, true);
  if (!facts.shape) {
    // The checker wants a shape on each output of the main graph.
    const bool is_main_output = b.is_main() && !needs_proof;
    if (is_main_output || !facts.follows_bad_hint) return &original;
    type.shape.reset();
  } else if (facts.rank() != type.shape->size()) {
    type.shape = known.shape;
  } else {
    bool is_corrected = false;
    for (size_t i = 0; i < type.shape->size(); ++i) {
      StoredDim& stored = (*type.shape)[i];
      const StoredDim& actual = (*known.shape)[i];
      const bool is_decided = actual.value || !actual.name.empty() || needs_proof;

      const bool is_outdated =
          stored.value ? is_decided : actual.value && b.workspace().has_pinned_dims;
      if (!is_outdated || stored.value == actual.value) continue;
      stored = {actual.value, actual.name, stored.opaque};
      is_corrected = true;
    }
    if (!is_corrected) return &original;
  }
  return add_declaration(b, std::move(type), &original);
}

}  // namespace

StoredType type_from_facts(Builder& b, const Value* value, bool with_names) {
  const Facts& facts = b.facts(value);
  if (facts.type == ElementType::kUndefined && !facts.shape) return {};
  StoredType type{.content = StoredType::Content::kTensor, .element = facts.type};
  if (!facts.shape) return type;
  type.shape.emplace();
  for (const Dim dim : *facts.shape) {
    type.shape->push_back({dim.constant(), with_names ? b.dims().name_of(dim) : ""});
  }
  return type;
}

const Declaration* add_declaration(Builder& b, StoredType type, const Declaration* original) {
  if (type.element == ElementType::kUndefined && original) type.element = original->type.element;
  type.content = type.element == ElementType::kUndefined ? StoredType::Content::kUnknown
                                                         : StoredType::Content::kTensor;
  return &b.workspace().model.declarations.emplace_back(
      Declaration{std::move(type), {}, original ? original->opaque : OpaqueFields{}});
}

const Declaration* declare_input(Builder& b, const Value* value, const Declaration* original) {
  if (is_left_alone(b, value, original)) return original;
  return add_declaration(b, type_from_facts(b, value, false), original);
}

const Declaration* declare_output(Builder& b, const Value* value, const Declaration* original) {
  if (is_left_alone(b, value, original)) return original;
  if (original && original->type.shape) return reconcile(b, value, *original, false);
  return add_declaration(b, type_from_facts(b, value, b.is_main()), original);
}

const Declaration* declare_inner(Builder& b, const Value* value, const Declaration& original) {
  return is_left_alone(b, value, &original) ? &original : reconcile(b, value, original, true);
}

}  // namespace cleave::lower
