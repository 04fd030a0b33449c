#include "split/layout.h"

#include <fmt/format.h>

#include "base/checked.h"
#include "base/text.h"

namespace cleave {

Result<Layout> layout_of(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes) {
  const std::optional<int64_t> elements = checked_product(shape);
  if (!elements || !checked_mul(*elements, element_bytes)) {
    return Diagnostic{"split.too-large",
                      fmt::format("a tensor of shape {} with {}-byte elements exceeds 2^63 bytes",
                                  list_text(shape), element_bytes),
                      "no memory could hold it", "check the shape"};
  }
  if (*elements == 0) return Layout{0, 0, cut.pieces};
  return Layout{*checked_product(shape.first(cut.axis)),
                *checked_product(shape.subspan(cut.axis + 1)) * element_bytes, cut.pieces};
}

}  // namespace cleave
