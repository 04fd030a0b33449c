#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace cleave::cpu {

/// An uninitialised array with one entry for each output. Usual counts stay off the heap.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t size) : size_(size), heap_(size > kOnStack ? new T[size] : nullptr) {}

  T* data() { return heap_ ? heap_.get() : stack_; }
  T& operator[](size_t index) { return data()[index]; }
  std::span<T> span() { return {data(), size_}; }

 private:
  static constexpr size_t kOnStack = 256;
  size_t size_;
  std::unique_ptr<T[]> heap_;
  T stack_[kOnStack];
};

}  // namespace cleave::cpu
