#include "cpu/source.h"

namespace cleave::cpu {

std::optional<int64_t> row_stride_of(const Layout& layout, size_t axis, const Source& source) {
  if (source.strides.empty()) return layout.row_bytes();
  std::optional<int64_t> row_stride;
  int64_t expected = source.element_bytes;
  for (size_t index = source.shape.size(); index-- > 0;) {
    if (source.shape[index] == 1) continue;
    if (index < axis && !row_stride) row_stride = expected = source.strides[index];
    if (source.strides[index] != expected) return std::nullopt;
    expected *= source.shape[index];
  }
  return row_stride.value_or(layout.row_bytes());
}

Collapsed::Collapsed(const Source& source, size_t source_axis) {
  dimensions.reserve(source.shape.size() + 2);
  dimensions.push_back({source.element_bytes, 1});
  for (size_t index = source.shape.size(); index-- > 0;) {
    const int64_t extent = source.shape[index];
    const int64_t stride = extent == 1 ? 0 : source.strides[index];
    Dimension& inner = dimensions.back();
    const bool follows_axis = axis != 0 && axis + 1 == dimensions.size();
    if (index == source_axis) {
      axis = dimensions.size();
      dimensions.push_back({extent, stride});
    } else if (!follows_axis && stride == inner.extent * inner.stride) {
      inner.extent *= extent;
    } else if (extent != 1) {
      dimensions.push_back({extent, stride});
    }
  }
}

}  // namespace cleave::cpu
