#include "os/memory.h"

#include <sys/mman.h>

#include <new>

namespace cleave::os {

SparseMemory::SparseMemory(size_t size) {
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, size, MADV_NOHUGEPAGE);
  bytes_ = {static_cast<char*>(start), size};
}

SparseMemory::~SparseMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace cleave::os
