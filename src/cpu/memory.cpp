#include "cpu/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "cleave/tensor.h"
#include "cpu/units.h"
#include "os/memory.h"
#include "os/threads.h"

namespace cleave::cpu {
namespace {

// Also the size of a block's header, which holds its capacity.
constexpr size_t kLine = kCacheLine;
constexpr size_t kSharedBlockBytes = kMiB;
constexpr size_t kSmallestCached = 64 * kKiB;  // malloc recycles smaller blocks well.
constexpr size_t kCacheLimit = kGiB;

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

/// Freed blocks by capacity. A miss releases as much as it is about to allocate, so the cache never
/// raises the peak of the memory in use.
class BlockCache {
 public:
  /// Never destroyed, since tensors may outlive static objects.
  static BlockCache& instance() {
    static BlockCache& cache = *new BlockCache;
    return cache;
  }

  void* take(size_t capacity) {
    const std::lock_guard lock(mutex_);
    const auto past = blocks_.upper_bound(capacity);
    if (past == blocks_.begin() || std::prev(past)->first != capacity) {
      shrink_to(bytes_ - std::min(bytes_, capacity));
      return nullptr;
    }
    bytes_ -= capacity;
    return blocks_.extract(std::prev(past)).mapped();  // The latest, so the warmest.
  }

  void give(void* block, size_t capacity) {
    const std::lock_guard lock(mutex_);
    blocks_.emplace(capacity, block);
    bytes_ += capacity;
    shrink_to(kCacheLimit);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
  }

 private:
  BlockCache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    os::on_every_fork({[] { instance().mutex_.lock(); }, unlock, unlock});
  }

  void shrink_to(size_t limit) {
    while (bytes_ > limit) {
      const auto largest = blocks_.extract(std::prev(blocks_.end()));
      bytes_ -= largest.key();
      os::free_aligned(largest.mapped());
    }
  }

  std::mutex mutex_;
  std::multimap<size_t, void*> blocks_;
  size_t bytes_ = 0;
};

std::byte* allocate_block(size_t bytes) {
  size_t capacity = bytes + kLine;
  void* start = nullptr;
  if (capacity >= kSmallestCached) {
    // Sixteen sizes an octave let a block serve shapes that vary a little.
    capacity = round_up(capacity, std::bit_floor(capacity) / 16);
    start = BlockCache::instance().take(capacity);
  }
  if (start == nullptr) start = os::allocate_aligned(capacity, kLine);
  if (start == nullptr) return nullptr;
  *static_cast<size_t*>(start) = capacity;
  return static_cast<std::byte*>(start) + kLine;
}

}  // namespace

Result<PieceAllocator::Allocation> PieceAllocator::next() {
  const auto room_for = [&](int64_t piece) {
    return round_up(static_cast<size_t>(layout_.piece_bytes(piece)), kLine);
  };
  const bool opens_block = piece_ == end_of_block_;
  if (opens_block) {
    size_t bytes = room_for(end_of_block_++);
    while (end_of_block_ < layout_.pieces.count() && bytes <= kSharedBlockBytes &&
           bytes + room_for(end_of_block_) <= kSharedBlockBytes) {
      bytes += room_for(end_of_block_++);
    }
    free_ = allocate_block(bytes);
    if (free_ == nullptr) {
      return Diagnostic{"kernel.out-of-memory",
                        fmt::format("cannot allocate {} bytes for output {}", bytes, piece_),
                        fmt::format("the outputs need {} bytes in all", layout_.total_bytes()),
                        "ask for views, or split less at a time"};
    }
  }
  const Allocation place{free_, opens_block};
  free_ += room_for(piece_++);
  return place;
}

void free_block(void* block) noexcept {
  void* start = static_cast<std::byte*>(block) - kLine;
  const size_t capacity = *static_cast<size_t*>(start);
  if (capacity < kSmallestCached) {
    os::free_aligned(start);
  } else {
    BlockCache::instance().give(start, capacity);
  }
}

}  // namespace cleave::cpu

void cleave::release_cached_memory() { cpu::BlockCache::instance().clear(); }
