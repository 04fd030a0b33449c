#include "cpu/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <new>
#include <utility>

#include "cleave/tensor.h"
#include "cpu/units.h"
#include "os/heap.h"
#include "os/memory.h"
#include "os/threads.h"

namespace cleave::cpu {
namespace {

// Also the size of a block's header.
constexpr size_t kLine = kCacheLine;
constexpr size_t kLargestSharedBlock = 64 * kKiB;
constexpr size_t kCacheLimit = kGiB;
constexpr size_t kCacheSlack = kMiB;

/// The most bytes that a block may have if it holds a piece of `room` bytes. A tiny piece gets some
/// more, since its tensor costs over a hundred bytes anyway.
constexpr size_t largest_block_for(size_t room) {
  return room >= kLargestSharedBlock ? 0 : std::min(4 * room + 512, kLargestSharedBlock);
}

constexpr size_t lines_in(size_t bytes) { return (bytes + kLine - 1) / kLine; }

// Blocks come in sixteen sizes an octave, which lets one serve shapes that vary a little.
constexpr size_t kClassesInOctave = 16;
constexpr size_t kSizeClasses = 64 * kClassesInOctave;

constexpr size_t size_class_for(size_t bytes) {
  const size_t lines = lines_in(bytes);
  const size_t octave = std::bit_width(lines / (2 * kClassesInOctave));
  return octave * kClassesInOctave + ((lines - 1) >> octave) + 1;
}

constexpr size_t capacity_of(size_t size_class) {
  const size_t octave = std::max<size_t>(size_class / kClassesInOctave, 1) - 1;
  return ((size_class - octave * kClassesInOctave) << octave) * kLine;
}

struct Header {
  size_t size_class;
  Header* next_free;
};

/// Freed blocks by size. Misses release as much as they allocate, so the cache raises the peak of
/// the memory in use by no more than kCacheSlack.
class BlockCache {
 public:
  /// Never destroyed, since tensors may outlive static objects.
  static BlockCache& instance() {
    static BlockCache& cache = *new BlockCache;
    return cache;
  }

  /// The block that was freed last, and so is the warmest, or null.
  Header* take(size_t size_class) {
    const std::lock_guard lock(mutex_);
    if (free_[size_class] != nullptr) return pop(size_class);
    missed_bytes_ += capacity_of(size_class);
    if (missed_bytes_ > kCacheSlack) {
      shrink_to(bytes_ - std::min(bytes_, std::exchange(missed_bytes_, 0)));
    }
    return nullptr;
  }

  void give(Header* block) {
    const std::lock_guard lock(mutex_);
    block->next_free = std::exchange(free_[block->size_class], block);
    bytes_ += capacity_of(block->size_class);
    largest_ = std::max(largest_, block->size_class);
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

  Header* pop(size_t size_class) {
    bytes_ -= capacity_of(size_class);
    return std::exchange(free_[size_class], free_[size_class]->next_free);
  }

  void shrink_to(size_t limit) {
    while (bytes_ > limit) {
      while (free_[largest_] == nullptr) --largest_;
      os::free_aligned(pop(largest_));
    }
  }

  std::mutex mutex_;
  size_t bytes_ = 0;
  size_t missed_bytes_ = 0;  // Since the last release.
  size_t largest_ = 0;       // No larger class has a block.
  std::array<Header*, kSizeClasses> free_{};
};

// Made as the library loads. A child would inherit it half made if another thread were at it.
[[maybe_unused]] const BlockCache& loaded_cache = BlockCache::instance();

std::byte* allocate_block(size_t bytes) {
  const size_t size_class = size_class_for(kLine + bytes);
  void* start = BlockCache::instance().take(size_class);
  if (start == nullptr) start = os::allocate_aligned(capacity_of(size_class), kLine);
  if (start == nullptr) return nullptr;
  new (start) Header{size_class, nullptr};
  return static_cast<std::byte*>(start) + kLine;
}

}  // namespace

Result<PieceAllocator::Allocation> PieceAllocator::next() {
  const auto room_for = [&](int64_t piece) {
    return lines_in(static_cast<size_t>(layout_.piece_bytes(piece))) * kLine;
  };
  const bool opens_block = piece_ == end_of_block_;
  if (opens_block) {
    size_t bytes = room_for(end_of_block_++);
    for (size_t smallest = bytes; end_of_block_ < layout_.pieces.count(); ++end_of_block_) {
      const size_t room = room_for(end_of_block_);
      smallest = std::min(smallest, room);
      if (bytes + room > largest_block_for(smallest)) break;
      bytes += room;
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
  BlockCache::instance().give(reinterpret_cast<Header*>(static_cast<std::byte*>(block) - kLine));
}

}  // namespace cleave::cpu

void cleave::release_cached_memory() {
  cpu::BlockCache::instance().clear();
  os::trim_heap();
}
