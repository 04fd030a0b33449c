#include "os/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "os/posix/dialect.h"

namespace cleave::os {

void* allocate_aligned(size_t size, size_t alignment) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const bool is_huge = size >= 2 * kHugePage;
  void* start = nullptr;
  if (posix_memalign(&start, is_huge ? kHugePage : alignment, size) != 0) return nullptr;
  if (is_huge) posix::advise_huge_pages(start, size, true);
  return start;
}

void free_aligned(void* block) noexcept { std::free(block); }

SparseMemory::SparseMemory(size_t size) {
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  posix::advise_huge_pages(start, size, false);
  bytes_ = {static_cast<char*>(start), size};
}

SparseMemory::~SparseMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace cleave::os
