#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cleave {

/// Numbered as ONNX's TensorProto.DataType. A model may hold numbers that are not listed here.
enum class ElementType : int32_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
  kFloat8E4M3Fn = 17,
  kFloat8E4M3Fnuz = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2Fnuz = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
};

/// Bytes in one element; 0 for strings, types narrower than a byte, and unknown types.
size_t byte_width(ElementType type);

/// The name that NumPy or ml_dtypes gives the type, or "unknown".
std::string_view name_of(ElementType type);

}  // namespace cleave
