#pragma once

#include <cstddef>
#include <span>

namespace cleave::os {

/// Null if there is no room. A large block is given huge pages, where the system has them.
void* allocate_aligned(size_t size, size_t alignment);
void free_aligned(void* block) noexcept;

/// Zeros that take up memory only where they are written to, a small page at a time.
class SparseMemory {
 public:
  /// Throws std::bad_alloc if there is no address space for it.
  explicit SparseMemory(size_t size);
  ~SparseMemory();
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;

  std::span<char> bytes() const { return bytes_; }

 private:
  std::span<char> bytes_;
};

}  // namespace cleave::os
