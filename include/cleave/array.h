#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cleave/element_type.h"

namespace cleave {

/// A dense tensor that owns its elements, in row-major order.
struct Array {
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> shape{};
  std::string bytes{};                 ///< As in ONNX's raw_data.
  std::vector<std::string> strings{};  ///< In place of `bytes`, for strings.

  /// Zeros, or empty strings.
  static Array blank(ElementType type, std::vector<int64_t> shape);
  size_t size() const;
  /// The bytes of one element. Requires strings, or a type of whole bytes.
  std::string_view element(size_t index) const;
  bool operator==(const Array&) const = default;
};

}  // namespace cleave
