// Memory for outputs. Touching a fresh page costs several times more than filling it, so freed
// blocks are kept for the next split.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cleave/result.h"
#include "split/layout.h"

namespace cleave::cpu {

/// Gives each piece a place in a block. A large piece has a block to itself. Small neighbours share
/// one, of about four times the smallest at most, which bounds what a surviving piece keeps alive.
class PieceAllocator {
 public:
  struct Allocation {
    void* data;
    /// If set, `data` starts a new block, which the caller must pass to `free_block` once this
    /// piece and the following ones that share it are gone.
    bool opens_block;
  };

  explicit PieceAllocator(const Layout& layout) : layout_(layout) {}
  /// The place of the next piece.
  Result<Allocation> next();

 private:
  const Layout& layout_;
  int64_t piece_ = 0;
  int64_t end_of_block_ = 0;  // The first piece that the current block does not hold.
  std::byte* free_ = nullptr;
};

void free_block(void* block) noexcept;

}  // namespace cleave::cpu
