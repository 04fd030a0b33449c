#include "emit/types.h"

#include <algorithm>

namespace cleave::emit {

StoredType type_from_facts(Inference& facts, const Value* value, bool with_names) {
  const Facts& known = facts[value];
  if (known.type == ElementType::kUndefined && !known.shape) return {};
  StoredType type{.content = StoredType::Content::kTensor, .element = known.type};
  if (!known.shape) return type;
  type.shape.emplace();
  for (const Dim dim : *known.shape) {
    type.shape->push_back({dim.constant(), with_names ? facts.dims().name_of(dim) : ""});
  }
  return type;
}

bool is_proved(Inference& facts, const Port& port) {
  const std::optional<std::vector<StoredDim>>& stored = port.declaration->type.shape;
  const std::optional<Shape>& shape = facts[port.value].shape;
  return !stored || (shape && std::ranges::equal(*stored, *shape, [](const StoredDim& a, Dim b) {
                       return !a.value || a.value == b.constant();
                     }));
}

const Declaration* add_declaration(Model& model, StoredType type, const Declaration* original) {
  if (type.element == ElementType::kUndefined && original) type.element = original->type.element;
  type.content = type.element == ElementType::kUndefined ? StoredType::Content::kUnknown
                                                         : StoredType::Content::kTensor;
  return &model.declarations.emplace_back(
      Declaration{std::move(type), {}, original ? original->opaque : OpaqueFields{}});
}

}  // namespace cleave::emit
