// All that is known of each element type. Python and JavaScript get it from here too.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "cleave/element_type.h"

namespace cleave {

/// What the bits of an element mean. Numbered as DLPack's DLDataTypeCode.
enum class Encoding : uint8_t {
  kSigned = 0,
  kUnsigned = 1,
  kFloat = 2,
  kOpaque = 3,
  kBfloat = 4,
  kComplex = 5,
  kBool = 6,
  kFloat8E4M3Fn = 10,
  kFloat8E4M3Fnuz = 11,
  kFloat8E5M2 = 12,
  kFloat8E5M2Fnuz = 13,
  kFloat8E8M0 = 14,
  kFloat4E2M1 = 17,
};

struct ElementInfo {
  ElementType type;
  std::string_view name;  ///< As NumPy or ml_dtypes has it.
  Encoding encoding;
  int bits;  ///< 0 for strings and unknown types.
};

/// In the order of the types' numbers.
std::span<const ElementInfo> element_table();

/// A number that is not in the table counts as kUndefined.
const ElementInfo& info_of(ElementType type);

}  // namespace cleave
