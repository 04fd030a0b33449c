#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cleave {

/// Consecutive pieces that cover an axis. A regular cut takes constant space however many it has.
class Pieces {
 public:
  /// `count` pieces of `size`, except the last, which ends at `extent`.
  static Pieces regular(int64_t count, int64_t size, int64_t extent);
  /// Requires sizes that are not negative and whose sum fits.
  static Pieces listed(std::span<const int64_t> sizes);

  int64_t count() const { return count_; }
  int64_t extent() const { return extent_; }
  /// Where a piece starts, for 0 <= index <= count(); offset(count()) is the extent.
  int64_t offset(int64_t index) const {
    if (index == count_) return extent_;
    return offsets_.empty() ? index * size_ : offsets_[static_cast<size_t>(index)];
  }
  int64_t size(int64_t index) const { return offset(index + 1) - offset(index); }
  std::vector<int64_t> sizes() const;

 private:
  int64_t count_ = 0;
  int64_t extent_ = 0;
  int64_t size_ = 0;
  std::vector<int64_t> offsets_;
};

/// A split resolved against a shape.
struct Cut {
  size_t axis = 0;
  bool keeps_axis = true;  ///< If false, each piece has size 1 and loses the axis.
  Pieces pieces;

  std::vector<int64_t> piece_shape(std::span<const int64_t> input_shape, int64_t index) const;
};

}  // namespace cleave
