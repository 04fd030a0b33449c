#include "os/memory.h"

#include <malloc.h>

#include <new>

#include "os/windows/handles.h"

namespace cleave::os {

void* allocate_aligned(size_t size, size_t alignment) { return _aligned_malloc(size, alignment); }

void free_aligned(void* block) noexcept { _aligned_free(block); }

SparseMemory::SparseMemory(size_t size) {
  if (size == 0) return;
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!start) throw std::bad_alloc();
  bytes_ = {static_cast<char*>(start), size};
}

SparseMemory::~SparseMemory() {
  if (!bytes_.empty()) VirtualFree(bytes_.data(), 0, MEM_RELEASE);
}

}  // namespace cleave::os
