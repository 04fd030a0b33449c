#include "cleave/pieces.h"

namespace cleave {

Pieces Pieces::regular(int64_t count, int64_t size, int64_t extent) {
  Pieces pieces;
  pieces.count_ = count;
  pieces.size_ = size;
  pieces.extent_ = extent;
  return pieces;
}

Pieces Pieces::listed(std::span<const int64_t> sizes) {
  Pieces pieces;
  pieces.count_ = static_cast<int64_t>(sizes.size());
  pieces.offsets_.reserve(sizes.size());
  for (const int64_t size : sizes) {
    pieces.offsets_.push_back(pieces.extent_);
    pieces.extent_ += size;
  }
  return pieces;
}

std::vector<int64_t> Pieces::sizes() const {
  std::vector<int64_t> sizes;
  sizes.reserve(static_cast<size_t>(count_));
  for (int64_t index = 0; index < count_; ++index) sizes.push_back(size(index));
  return sizes;
}

std::vector<int64_t> Cut::piece_shape(std::span<const int64_t> input_shape, int64_t index) const {
  std::vector<int64_t> shape(input_shape.begin(), input_shape.end());
  if (keeps_axis) {
    shape[axis] = pieces.size(index);
  } else {
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  }
  return shape;
}

}  // namespace cleave
