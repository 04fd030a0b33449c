#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/gather.h"
#include "split/layout.h"

namespace cleave::cpu {

/// What one gather takes from each row: a piece that is not empty, or a few narrow neighbours.
struct Band {
  /// Makes the gather in place: a copy of one that was just written would stall.
  template <typename MakeGather>
  Band(const MakeGather& make, int64_t start, int64_t before, size_t first)
      : gather(make()), offset(start), position(before), output(first) {}

  int64_t end() const { return position + gather.width; }

  /// Fetches the places of some rows, if the runs are short. The hardware follows few outputs.
  void prefetch_outputs(void* const* outputs, int64_t row, int64_t count) const;

  Gather gather;
  int64_t offset;    ///< In a row of the input.
  int64_t position;  ///< The widths of the bands before it.
  size_t output;     ///< Of its first piece.
};

/// For rows that lie `stride` apart. Output i gets piece `chosen[i]`; none means all in turn.
std::vector<Band> bands_of(const Layout& layout, int64_t stride, Traffic traffic,
                           std::span<const int64_t> chosen = {});

}  // namespace cleave::cpu
