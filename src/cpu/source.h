#pragma once

#include <cstdint>
#include <span>

namespace cleave::cpu {

/// How an input lies in memory.
struct Source {
  int64_t element_bytes = 0;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides{};  ///< In bytes. Empty means dense and row-major.
};

}  // namespace cleave::cpu
