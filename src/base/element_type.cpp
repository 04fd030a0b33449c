#include "cleave/element_type.h"

#include <iterator>

#include "base/element_table.h"

namespace cleave {
namespace {

constexpr ElementInfo kTable[] = {
    {ElementType::kUndefined, "unknown", Encoding::kOpaque, 0},
    {ElementType::kFloat32, "float32", Encoding::kFloat, 32},
    {ElementType::kUint8, "uint8", Encoding::kUnsigned, 8},
    {ElementType::kInt8, "int8", Encoding::kSigned, 8},
    {ElementType::kUint16, "uint16", Encoding::kUnsigned, 16},
    {ElementType::kInt16, "int16", Encoding::kSigned, 16},
    {ElementType::kInt32, "int32", Encoding::kSigned, 32},
    {ElementType::kInt64, "int64", Encoding::kSigned, 64},
    {ElementType::kString, "string", Encoding::kOpaque, 0},
    {ElementType::kBool, "bool", Encoding::kBool, 8},
    {ElementType::kFloat16, "float16", Encoding::kFloat, 16},
    {ElementType::kFloat64, "float64", Encoding::kFloat, 64},
    {ElementType::kUint32, "uint32", Encoding::kUnsigned, 32},
    {ElementType::kUint64, "uint64", Encoding::kUnsigned, 64},
    {ElementType::kComplex64, "complex64", Encoding::kComplex, 64},
    {ElementType::kComplex128, "complex128", Encoding::kComplex, 128},
    {ElementType::kBfloat16, "bfloat16", Encoding::kBfloat, 16},
    {ElementType::kFloat8E4M3Fn, "float8_e4m3fn", Encoding::kFloat8E4M3Fn, 8},
    {ElementType::kFloat8E4M3Fnuz, "float8_e4m3fnuz", Encoding::kFloat8E4M3Fnuz, 8},
    {ElementType::kFloat8E5M2, "float8_e5m2", Encoding::kFloat8E5M2, 8},
    {ElementType::kFloat8E5M2Fnuz, "float8_e5m2fnuz", Encoding::kFloat8E5M2Fnuz, 8},
    {ElementType::kUint4, "uint4", Encoding::kUnsigned, 4},
    {ElementType::kInt4, "int4", Encoding::kSigned, 4},
    {ElementType::kFloat4E2M1, "float4_e2m1fn", Encoding::kFloat4E2M1, 4},
    {ElementType::kFloat8E8M0, "float8_e8m0fnu", Encoding::kFloat8E8M0, 8},
    {ElementType::kUint2, "uint2", Encoding::kUnsigned, 2},
    {ElementType::kInt2, "int2", Encoding::kSigned, 2},
};

constexpr bool is_indexed_by_type() {
  for (size_t index = 0; index < std::size(kTable); ++index) {
    if (static_cast<size_t>(kTable[index].type) != index) return false;
  }
  return true;
}
static_assert(is_indexed_by_type());

}  // namespace

std::span<const ElementInfo> element_table() { return kTable; }

const ElementInfo& info_of(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTable[index < std::size(kTable) ? index : 0];
}

size_t byte_width(ElementType type) { return static_cast<size_t>(info_of(type).bits / 8); }

std::string_view name_of(ElementType type) { return info_of(type).name; }

}  // namespace cleave
