#include "cleave/array.h"

#include "arrays/numbers.h"
#include "base/checked.h"

namespace cleave {

Array Array::blank(ElementType type, std::vector<int64_t> shape) {
  Array array{type, std::move(shape)};
  array.bytes.resize(packed_size(type, array.size()));
  if (type == ElementType::kString) array.strings.resize(array.size());
  return array;
}

size_t Array::size() const { return static_cast<size_t>(*checked_product(shape)); }

std::string_view Array::element(size_t index) const {
  if (type == ElementType::kString) return strings[index];
  return std::string_view(bytes).substr(index * byte_width(type), byte_width(type));
}

}  // namespace cleave
