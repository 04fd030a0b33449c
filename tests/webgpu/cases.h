// Splits of [rows, extent] byte tensors, and the right answers, worked out byte by byte.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "cleave/webgpu_program.h"

namespace cleave::webgpu {

using Bytes = std::vector<uint8_t>;

/// Small enough for a few kilobytes to need many windows, batches and dispatches.
inline constexpr Limits kTightLimits{.binding_bytes = 1024, .storage_buffers = 4, .workgroups = 3};

struct Case {
  int64_t rows;
  std::vector<int64_t> sizes;

  int64_t extent() const { return std::reduce(sizes.begin(), sizes.end()); }
  std::vector<int64_t> shape() const { return {rows, extent()}; }
  Cut cut() const { return {1, true, Pieces::listed(sizes)}; }

  Bytes input() const {
    Bytes bytes(rows * extent());
    uint32_t state = 1;
    for (uint8_t& byte : bytes) byte = (state = state * 1664525 + 1013904223) >> 24U;
    return bytes;
  }

  std::vector<Bytes> expected(const Bytes& input) const {
    std::vector<Bytes> pieces(sizes.size());
    auto next = input.begin();
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t piece = 0; piece < sizes.size(); ++piece) {
        pieces[piece].insert(pieces[piece].end(), next, next + sizes[piece]);
        next += sizes[piece];
      }
    }
    return pieces;
  }
};

template <typename T>
T pick(std::mt19937& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

/// Runs of every alignment, from empty to longer than a tile.
inline Case random_case(std::mt19937& random) {
  const auto unit = pick<int64_t>(random, {1, 1, 2, 4, 16});
  const auto longest = pick<int64_t>(random, {3, 20, 300, 40000}) / unit + 2;
  Case drawn{0, std::vector<int64_t>(1 + random() % 12)};
  for (int64_t& size : drawn.sizes) size = static_cast<int64_t>(random() % longest) * unit;
  const int64_t most_rows = std::max<int64_t>(60000 / (drawn.extent() + 1), 3);
  drawn.rows = random() % 5 == 0 ? 1 : 1 + static_cast<int64_t>(random() % most_rows);
  return drawn;
}

/// Enough rows of a few short runs to be dealt, mostly.
inline Case random_short_rows(std::mt19937& random) {
  const auto unit = pick<int64_t>(random, {1, 1, 2, 4, 8});
  Case drawn{0, std::vector<int64_t>(2 + random() % 8)};
  for (int64_t& size : drawn.sizes) size = pick<int64_t>(random, {0, 1, 1, 1, 2, 2}) * unit;
  drawn.sizes.front() = pick<int64_t>(random, {unit, unit, 3});
  drawn.rows = 70000 / drawn.extent() + static_cast<int64_t>(random() % 16);
  return drawn;
}

/// Memory as an awkward caller would bring it: an input at any byte, and pieces at any word of a
/// few shared buffers that end where their last piece does. Some pieces are not wanted. A `tidy`
/// caller wants them all, and starts everything at a multiple of 16.
inline Placement random_placement(std::mt19937& random, const Case& split, bool tidy) {
  const auto start = [&](uint64_t offset) { return tidy ? (offset + 15) / 16 * 16 : offset; };
  const auto words = [](uint64_t bytes) { return (bytes + 3) / 4 * 4; };
  Placement placement{.input_offset = start(pick<uint64_t>(random, {0, 0, 1, 2, 4, 1021}))};
  placement.input = {words(placement.input_offset + split.rows * split.extent())};
  placement.outputs.resize(1 + random() % 10);
  for (const int64_t size : split.sizes) {
    const size_t output = random() % placement.outputs.size();
    uint64_t& end = placement.outputs[output].bytes;
    const uint64_t offset = start(end + pick<uint64_t>(random, {0, 0, 4, 16}));
    end = words(offset + split.rows * size);
    const bool wanted = tidy || random() % 8 != 0;
    placement.pieces.push_back(
        {wanted ? static_cast<int32_t>(output + 1) : Place::kNowhere, offset});
  }
  return placement;
}

struct Trial {
  Case split;
  Limits limits;
  Placement placement;
};

inline Trial random_trial(int seed) {
  std::mt19937 random(seed);
  const bool has_short_rows = seed % 5 == 0;
  const Case split = has_short_rows ? random_short_rows(random) : random_case(random);
  const bool tidy = random() % 8 < (has_short_rows ? 6 : 2);
  return {split, seed % 2 == 0 ? kTightLimits : Limits{}, random_placement(random, split, tidy)};
}

inline constexpr uint8_t kUntouched = 0xa5;

/// The caller's buffers before the split, the input's first.
inline std::vector<Bytes> memory_before(const Case& split, const Placement& placement) {
  std::vector<Bytes> memory{Bytes(placement.input->bytes, kUntouched)};
  std::ranges::copy(split.input(), memory[0].data() + placement.input_offset);
  for (const BufferInfo& output : placement.outputs) memory.emplace_back(output.bytes, kUntouched);
  return memory;
}

inline std::vector<Bytes> memory_after(const Case& split, const Placement& placement) {
  std::vector<Bytes> memory = memory_before(split, placement);
  const std::vector<Bytes> pieces = split.expected(split.input());
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    const auto [buffer, offset] = placement.pieces[piece];
    if (buffer != Place::kNowhere) std::ranges::copy(pieces[piece], memory[buffer].data() + offset);
  }
  return memory;
}

template <typename Outcome>
std::string code_of(const Outcome& outcome) {
  return outcome ? "accepted" : outcome.error().code;
}

}  // namespace cleave::webgpu
