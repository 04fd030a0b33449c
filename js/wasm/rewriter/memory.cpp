// Emscripten's mmap writes its zeros, which would make a model's weights take up memory.
#include "os/memory.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

namespace cleave::os {

SparseMemory::SparseMemory(size_t size) {
  if (size == 0) return;
  const char* untouched = static_cast<const char*>(sbrk(0));
  char* start = static_cast<char*>(std::malloc(size));
  if (!start) throw std::bad_alloc();
  bytes_ = {start, size};
  // What the heap has just grown by is zero. The rest is only read, unless it is dirty.
  static constexpr std::array<char, 4096> kZeros{};
  for (size_t done = 0; done < size && start + done < untouched; done += kZeros.size()) {
    const size_t length = std::min(kZeros.size(), size - done);
    if (std::memcmp(start + done, kZeros.data(), length) != 0) std::memset(start + done, 0, length);
  }
}

SparseMemory::~SparseMemory() { std::free(bytes_.data()); }

}  // namespace cleave::os
