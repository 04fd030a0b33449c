#include "cleave/element_type.h"

#include <iterator>

namespace cleave {
namespace {

struct Description {
  std::string_view name;
  size_t bytes;
};

// Indexed by ElementType.
constexpr Description kDescriptions[] = {
    {"unknown", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", 0},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"bfloat16", 2},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"uint4", 0},
    {"int4", 0},
    {"float4_e2m1fn", 0},
    {"float8_e8m0fnu", 1},
    {"uint2", 0},
    {"int2", 0},
};

const Description& describe(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kDescriptions[index < std::size(kDescriptions) ? index : 0];
}

}  // namespace

size_t byte_width(ElementType type) { return describe(type).bytes; }

std::string_view name_of(ElementType type) { return describe(type).name; }

}  // namespace cleave
