// Compares the copier with an element-by-element copy, on each SIMD target that this CPU has.
// Buffers touch pages that fault, so that an access past either end fails in every build.
#include "cpu/copier.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "base/text.h"

namespace cleave::cpu {
namespace {

using Ints = std::vector<int64_t>;
using Bytes = std::vector<uint8_t>;

/// Runs the tasks last to first, which exposes one that writes into the range of the next.
class Backwards final : public Executor {
 public:
  explicit Backwards(size_t threads) : threads_(threads) {}
  size_t concurrency() const override { return threads_; }
  void parallel_for(size_t count, Task task, void* context) override {
    while (count > 0) task(context, --count);
  }

 private:
  size_t threads_;
};

/// Memory between two fences that fault.
class Fenced {
 public:
  explicit Fenced(size_t most_mebibytes, void* hint = nullptr)
      : bytes_(most_mebibytes * kMiB),
        pages_(mmap(hint, bytes_ + 2 * kFence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (pages_ == MAP_FAILED || mprotect(room().data(), bytes_, PROT_READ | PROT_WRITE) != 0) {
      throw std::runtime_error("no memory to fence");
    }
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, bytes_ + 2 * kFence); }

  /// Bytes that touch the upper fence, or else the lower one.
  std::span<uint8_t> at_fence(size_t bytes, bool is_upper) const {
    if (bytes > bytes_) throw std::length_error("the case is too large for its fences");
    return is_upper ? room().last(bytes) : room().first(bytes);
  }

 private:
  static constexpr size_t kFence = 64 * kKiB;  // A multiple of any size of page.

  std::span<uint8_t> room() const { return {static_cast<uint8_t*>(pages_) + kFence, bytes_}; }

  size_t bytes_;
  void* pages_;
};

struct Case {
  int64_t element_bytes;
  Ints shape;
  Ints strides;
  size_t axis;
  Ints sizes;
  Ints chosen;  // Of a dense input. None means all in turn.
};

/// The offset of every element of a box, in row-major order.
Ints offsets_of(const Ints& shape, const Ints& strides) {
  Ints offsets{0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Ints next;
    next.reserve(offsets.size() * shape[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t index = 0; index < shape[axis]; ++index) {
        next.push_back(offset + index * strides[axis]);
      }
    }
    offsets = std::move(next);
  }
  return offsets;
}

/// What each output should hold, copied an element at a time.
std::vector<Bytes> pieces_of(const Case& c, const uint8_t* input) {
  std::vector<Bytes> pieces;
  int64_t start = 0;
  for (const int64_t size : c.sizes) {
    Ints shape = c.shape;
    shape[c.axis] = size;
    Bytes& bytes = pieces.emplace_back();
    for (const int64_t offset : offsets_of(shape, c.strides)) {
      const uint8_t* const element = input + (start * c.strides[c.axis] + offset);
      bytes.insert(bytes.end(), element, element + c.element_bytes);
    }
    start += size;
  }
  if (c.chosen.empty()) return pieces;
  std::vector<Bytes> chosen;
  chosen.reserve(c.chosen.size());
  for (const int64_t piece : c.chosen) chosen.push_back(pieces[piece]);
  return chosen;
}

/// Frees all that the copier was made from, so that AddressSanitizer sees a reference to it.
Copier copier_for(const Case& original, Thresholds thresholds) {
  const auto c = std::make_unique<Case>(original);
  const Layout layout =
      *layout_of({c->axis, true, Pieces::listed(c->sizes)}, c->shape, c->element_bytes);
  if (!c->chosen.empty()) return {layout, c->chosen, thresholds};
  return {layout, c->axis, {c->element_bytes, c->shape, c->strides}, thresholds};
}

class CopierTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  int64_t draw(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random_);
  }
  int64_t pick(const Ints& choices) { return choices[draw(0, std::ssize(choices) - 1)]; }

  /// Runs a case with and without streaming, on one thread and on several, at both fences.
  void check(const Case& c) {
    int64_t origin = 0;
    int64_t size = c.element_bytes;
    for (size_t axis = 0; axis < c.shape.size(); ++axis) {
      const int64_t span = (c.shape[axis] - 1) * c.strides[axis];
      size += std::abs(span);
      origin -= std::min<int64_t>(span, 0);
    }
    Bytes memory(size);
    std::generate(memory.begin(), memory.end(), std::ref(random_));
    const std::vector<Bytes> expected = pieces_of(c, memory.data() + origin);

    for (const Thresholds thresholds : {Thresholds{1, 0}, {1, INT64_MAX, pick({0, INT64_MAX})}}) {
      const Copier copier = copier_for(c, thresholds);
      bool is_upper = draw(0, 1) == 1;
      for (const int64_t threads : {int64_t{1}, draw(2, 7)}) {
        is_upper = !is_upper;
        const std::span<uint8_t> input = input_.at_fence(memory.size(), is_upper);
        std::ranges::copy(memory, input.begin());
        ASSERT_TRUE(writes_exactly(expected, copier, input.data() + origin, threads))
            << c.element_bytes << "-byte elements, shape " << list_text(c.shape) << ", strides "
            << list_text(c.strides) << ", axis " << c.axis << ", sizes " << list_text(c.sizes)
            << ", chosen " << list_text(c.chosen) << ", " << threads << " threads, streaming from "
            << thresholds.streaming_bytes << ", prefetching from " << thresholds.prefetching_bytes;
      }
    }
  }

  void check_rows(int64_t rows, const Ints& widths, int64_t gap = 0, int64_t direction = 1) {
    const int64_t row = std::accumulate(widths.begin(), widths.end(), int64_t{0});
    check({1, {rows, row}, {(row + gap) * direction, 1}, 1, widths});
  }

  std::minstd_rand random_{static_cast<uint32_t>(GetParam() % 1009)};

 private:
  /// Each output lies between two margins, of which the one at the fence is often empty.
  bool writes_exactly(const std::vector<Bytes>& pieces, const Copier& copier, const uint8_t* input,
                      int64_t threads) {
    constexpr uint8_t kUntouched = 0xA5;
    while (outputs_.size() < pieces.size()) outputs_.emplace_back(1);
    std::vector<Bytes> expected;
    std::vector<std::span<uint8_t>> actual;
    std::vector<void*> places;
    for (const Bytes& piece : pieces) {
      const bool is_upper = draw(0, 1) == 1;
      const size_t gap = draw(0, 1) * draw(1, kCacheLine - 1);
      const size_t start = is_upper ? kCacheLine : gap;
      Bytes& bytes = expected.emplace_back(gap + piece.size() + kCacheLine, kUntouched);
      const auto room =
          actual.emplace_back(outputs_[places.size()].at_fence(bytes.size(), is_upper));
      std::ranges::copy(bytes, room.begin());
      std::ranges::copy(piece, bytes.data() + start);
      places.push_back(piece.empty() ? nullptr : room.data() + start);
    }
    Backwards executor(threads);
    copier.run(input, places.data(), executor);
    return std::ranges::equal(actual, expected, std::ranges::equal);
  }

  // Near address zero, a pointer that strays far below the input wraps around, which UBSan sees.
  Fenced input_{8, reinterpret_cast<void*>(0x10000)};
  std::deque<Fenced> outputs_;
};

TEST_P(CopierTest, EveryNarrowWidthInEveryRow) {
  for (int64_t row = 2; row <= 70 && !HasFailure(); ++row) {
    for (int64_t width = 1; 2 * width <= row; ++width) {
      check_rows(draw(1, 200), {width, row - width}, 0, pick({1, 1, -1}));
    }
  }
}

TEST_P(CopierTest, EveryTail) {
  for (int64_t rows = 1; rows <= 140 && !HasFailure(); ++rows) {
    for (const Ints& widths : {Ints{1, 1}, {1, 1, 1}, {3, 1}, {4, 4, 4}, {8, 8, 8}}) {
      check_rows(rows, widths);
    }
    for (const int64_t width : {1, 2, 4, 8}) {
      check_rows(rows, Ints(16 / width, width), pick({0, 0, 3}), pick({1, -1}));
    }
  }
}

TEST_P(CopierTest, MixedNarrowWidths) {
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    Ints widths(pick({1, 2, 3, 5, 9, 20, 40}));
    const int64_t widest = pick({1, 2, 3, 4, 6, 8, 16, 40});
    for (int64_t& width : widths) width = draw(trial % 4 == 0 ? widest : 1, widest);
    check_rows(draw(1, pick({40, 400})), widths, pick({0, 0, 1, 7}), pick({1, -1}));
  }
}

TEST_P(CopierTest, RowsThatShareCacheSets) {
  for (const int64_t row : {256, 1024, 4096}) {
    for (const int64_t width : {1, 4, 16}) {
      check_rows(draw(33, 140), Ints(256 / width, width), row - 256);
    }
  }
}

TEST_P(CopierTest, EveryWideWidth) {
  for (int64_t width = 33; width <= 9000 && !HasFailure(); width += 1 + width / 200 * 37) {
    check_rows(draw(1, 12), {width, draw(1, 2 * width)}, pick({0, 5}), pick({1, -1}));
  }
}

TEST_P(CopierTest, RunsOfManyPages) {
  for (int trial = 0; trial < 20 && !HasFailure(); ++trial) {
    check_rows(draw(1, 3), {draw(7000, 9000), draw(9000, 40000)});
  }
}

TEST_P(CopierTest, ManyTilesAndPieces) {
  for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
    Ints widths(pick({2, 3, 4, 6, 17, 70, 300}), pick({1, 2, 3, 4, 8, 12, 16, 64}));
    if (trial % 2 == 0) {
      for (int64_t& width : widths) width = draw(0, 2 * width);
      widths.back() += 1;
    }
    const int64_t row = std::accumulate(widths.begin(), widths.end(), int64_t{0});
    check_rows(draw(1, 60000 / row), widths, pick({0, 0, 3}), pick({1, 1, -1}));
  }
}

TEST_P(CopierTest, PiecesThatAreSkippedRepeatedOrReordered) {
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    Case c{1, {}, {}, 1, Ints(pick({1, 2, 3, 5, 16, 40}))};
    const int64_t widest = pick({1, 2, 4, 9, 100});
    for (int64_t& size : c.sizes) size = draw(trial % 2 == 0 ? widest : 0, widest);
    c.sizes.front() += trial % 2;
    const int64_t row = std::accumulate(c.sizes.begin(), c.sizes.end(), int64_t{0});
    c.shape = {draw(1, 12000 / row), row};
    c.strides = {row, 1};
    const int64_t count = std::ssize(c.sizes);
    c.chosen.resize(draw(1, count + 2));
    int64_t piece = draw(0, count - 1);
    for (int64_t& next : c.chosen)
      next = piece = (piece + pick({1, 1, 1, 0, 2, count - 1})) % count;
    check(c);
  }
}

TEST_P(CopierTest, AnyStrides) {
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    Case c{pick({1, 2, 3, 4, 8, 16}), Ints(draw(1, 5))};
    c.axis = draw(0, std::ssize(c.shape) - 1);
    c.sizes.resize(draw(1, 5));
    for (int64_t& size : c.sizes) size = pick({0, 1, 1, 2, 7, 40});
    c.sizes.back() += 1;
    c.shape[c.axis] = std::accumulate(c.sizes.begin(), c.sizes.end(), int64_t{0});
    int64_t room = 150000 / c.element_bytes / c.shape[c.axis];
    for (int64_t& extent : c.shape) {
      if (extent == 0) room /= extent = std::min(room, pick({1, 2, 3, 17, 70, 900}));
    }

    std::vector<size_t> inner_first(c.shape.size());
    std::iota(inner_first.rbegin(), inner_first.rend(), 0);
    if (trial % 2 == 0) std::shuffle(inner_first.begin(), inner_first.end(), random_);
    c.strides.resize(c.shape.size());
    int64_t stride = c.element_bytes;
    for (const size_t axis : inner_first) {
      stride *= pick({1, 1, 1, 1, 2});
      c.strides[axis] = stride * pick({1, 1, 1, 1, 1, -1, -1, 0});
      stride *= c.shape[axis];
    }
    check(c);
  }
}

TEST_P(CopierTest, ReversedRowsOfEveryLength) {
  for (const int64_t width : {1, 2, 4, 8, 16}) {
    for (int64_t size = 1; size * width <= 200 && !HasFailure(); ++size) {
      const int64_t extent = size + 300;
      check({width, {draw(1, 40), extent}, {extent * width, -width}, 1, {size, 300}});
    }
  }
}

TEST_P(CopierTest, ShortStretchesThatLieFarApart) {
  for (const int64_t stride : {-70'000, 70'000}) {
    check({4, {24, 140}, {stride, -4}, 1, {100, 40}});
  }
}

TEST_P(CopierTest, TransposedTiles) {
  for (const int64_t width : {1, 2, 3, 4, 8, 16}) {
    const int64_t rows = draw(40'000, 90'000) / width / 97 * 2;
    check({width, {rows, 97}, {width, rows * width}, 1, {33, 0, 1, 63}});
  }
}

TEST_P(CopierTest, TransposedBoxes) {
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    const int64_t width = pick({1, 2, 4, 8, 16});
    const int64_t inner = pick({1, 1, 2, 5, 23});
    const Ints sizes{draw(1, 4), draw(1, 400 / inner), draw(0, 40 / inner)};
    const int64_t extent = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
    const int64_t rows = draw(1, pick({40, 200}) / width + 2);
    const int64_t step = rows * width * pick({1, 1, -1});
    check({width, {rows, extent, inner}, {width, step, extent * step}, 1, sizes});
  }
}

TEST_P(CopierTest, ManyNarrowPiecesOfAStridedInput) {
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    Case c{pick({1, 2, 4, 8}), {}, {}, 2, Ints(pick({8, 70, 600}))};
    const int64_t longest = pick({1, 2, 9});
    for (int64_t& size : c.sizes) size = draw(0, longest);
    c.sizes[draw(0, 7)] = pick({1, 1024 / c.element_bytes});
    const int64_t extent = std::accumulate(c.sizes.begin(), c.sizes.end(), int64_t{0});
    const int64_t rows = draw(1, 50'000 / (extent * c.element_bytes) + 1);
    const int64_t step = c.element_bytes * pick({-1, 2});
    c.shape = {draw(1, 2), rows, extent};
    c.strides = {(rows + 1) * extent * step, extent * step * pick({1, -1}), step};
    if (trial % 3 == 0) c.strides = {c.strides[0], step, rows * step};
    check(c);
  }
}

TEST_P(CopierTest, RowsThatOverlap) {
  for (const int64_t stride : {-3, -1, 0, 1, 2, 5}) {
    check({1, {500, 12}, {stride, 1}, 1, {1, 4, 7}});
    check({1, {500, 16}, {stride, 1}, 1, {4, 4, 4, 4}});
    check({1, {500, 80}, {stride, 1}, 1, {3, 2, 11, 25, 39}});
  }
}

INSTANTIATE_TEST_SUITE_P(, CopierTest, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace cleave::cpu
