// Tensors as the kernel takes and gives them. A kString element is a std::string.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cleave/element_type.h"

namespace cleave {

/// An input that the caller owns.
struct Input {
  const void* data = nullptr;  ///< The element whose indices are all zero.
  ElementType type = ElementType::kUndefined;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides{};  ///< In bytes, of any sign. Empty means dense and row-major.
};

/// A dense, row-major output that the caller owns.
struct Output {
  void* data = nullptr;
  ElementType type = ElementType::kUndefined;
  std::span<const int64_t> shape;
};

/// A piece left in the input's memory, and valid as long as that is.
struct View {
  const void* data = nullptr;
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  ///< In bytes.

  operator Input() const { return {data, type, shape, strides}; }
};

/// A dense, row-major piece that keeps its memory alive. Copies share the elements.
struct Tensor {
  std::shared_ptr<void> data;
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> shape;

  size_t element_count() const;
  /// Requires a T that represents `type`.
  template <typename T>
  std::span<T> elements() const {
    return {static_cast<T*>(data.get()), element_count()};
  }
  operator Input() const { return {data.get(), type, shape}; }
  operator Output() const { return {data.get(), type, shape}; }
};

/// Returns to the system the memory of destroyed tensors, which is otherwise kept for reuse.
void release_cached_memory();

}  // namespace cleave
