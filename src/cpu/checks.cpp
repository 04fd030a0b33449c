#include "cpu/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/checked.h"
#include "base/text.h"
#include "cpu/scratch.h"
#include "cpu/units.h"

namespace cleave::cpu {
namespace {

std::optional<Reach> reach_of(const Source& source) {
  Reach reach{0, source.element_bytes};
  for (size_t axis = 0; axis < source.shape.size(); ++axis) {
    const std::optional<int64_t> span = checked_mul(source.shape[axis] - 1, source.strides[axis]);
    if (!span) return std::nullopt;
    int64_t& side = *span < 0 ? reach.begin : reach.end;
    const std::optional<int64_t> moved = checked_add(side, *span);
    // The margin lets a walk step once past either end without overflow.
    constexpr int64_t kFarthest = kGiB * kGiB;
    if (!moved || *moved > kFarthest || *moved < -kFarthest) return std::nullopt;
    side = *moved;
  }
  return reach;
}

bool overlaps_input(const Job& job, const void* input, const void* output, int64_t bytes) {
  const auto begin = static_cast<intptr_t>(reinterpret_cast<uintptr_t>(output) -
                                           reinterpret_cast<uintptr_t>(input));
  return bytes != 0 && begin < job.reach.end && job.reach.begin - begin < bytes;
}

[[gnu::cold]] Diagnostic null_pointer(const std::string& name) {
  return {"kernel.null-pointer", fmt::format("{} is a null pointer", name),
          "only an empty tensor needs no memory", "pass the address of its first element"};
}

[[gnu::cold]] Diagnostic overlap(size_t index, const std::string& other) {
  return {"kernel.overlap", fmt::format("output {} overlaps {}", index, other),
          "writing one would corrupt the other", "give each output memory of its own"};
}

}  // namespace

Result<Job> job_of(const Cut& cut, const Source& source) {
  if (cut.pieces.count() > kMostPieces) {
    return Diagnostic{"kernel.too-many-pieces",
                      fmt::format("the split has {} pieces", cut.pieces.count()),
                      fmt::format("each is a tensor of its own, and the limit is {}", kMostPieces),
                      "cut larger pieces, or check the axis"};
  }
  Result<Layout> layout = layout_of(cut, source.shape, source.element_bytes);
  if (!layout) return layout.error();
  std::optional<Reach> reach;
  if (source.strides.empty() || source.strides.size() == source.shape.size()) {
    const int64_t bytes = layout->total_bytes();
    reach = source.strides.empty() || bytes == 0 ? Reach{0, bytes} : reach_of(source);
  }
  if (reach) return Job{*std::move(layout), *reach};
  return Diagnostic{"kernel.bad-strides",
                    fmt::format("the strides {} do not fit the shape {}", list_text(source.strides),
                                list_text(source.shape)),
                    "each axis needs one stride, and together they must stay within memory",
                    "give one stride in bytes for each axis, or none for a dense tensor"};
}

Diagnostic wrong_output_count(const Cut& cut, size_t count) {
  return Diagnostic{"kernel.output-count",
                    fmt::format("there are {} outputs for {} pieces", count, cut.pieces.count()),
                    "each piece goes to one output, an empty piece too",
                    fmt::format("pass {} outputs", cut.pieces.count())};
}

Diagnostic wrong_output_shape(const Cut& cut, std::span<const int64_t> input_shape, size_t index,
                              std::span<const int64_t> shape) {
  const std::string expected = list_text(cut.piece_shape(input_shape, static_cast<int64_t>(index)));
  return Diagnostic{"kernel.output-shape",
                    fmt::format("output {} has shape {}", index, list_text(shape)),
                    fmt::format("its piece has shape {}", expected),
                    fmt::format("pass an output of shape {}", expected)};
}

Diagnostic wrong_output_type(size_t index, std::string_view type, std::string_view input_type) {
  return {"kernel.output-type", fmt::format("output {} holds {}", index, type),
          fmt::format("the input holds {}, and a split never converts", input_type),
          fmt::format("pass an output of {}", input_type)};
}

Status check_memory(const Job& job, const void* input, std::span<void* const> outputs) {
  if (job.layout.total_bytes() == 0) return {};
  if (input == nullptr) return null_pointer("the input");

  struct Occupied {
    uintptr_t begin, end;
    size_t index;
  };
  Scratch<Occupied> storage(outputs.size());
  Occupied* const first = storage.data();
  Occupied* last = first;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const int64_t bytes = job.layout.piece_bytes(static_cast<int64_t>(index));
    if (bytes == 0) continue;
    if (outputs[index] == nullptr) return null_pointer(fmt::format("output {}", index));
    if (overlaps_input(job, input, outputs[index], bytes)) return overlap(index, "the input");
    const auto begin = reinterpret_cast<uintptr_t>(outputs[index]);
    *last++ = {begin, begin + bytes, index};
  }
  const auto collide = [](const Occupied& a, const Occupied& b) { return a.end > b.begin; };
  if (std::adjacent_find(first, last, collide) == last) return {};
  std::sort(first, last, [](const Occupied& a, const Occupied& b) { return a.begin < b.begin; });
  const Occupied* const found = std::adjacent_find(first, last, collide);
  if (found == last) return {};
  return overlap(found[1].index, fmt::format("output {}", found->index));
}

bool may_overlap_input(const Job& job, const void* input, std::span<void* const> outputs) {
  bool may_overlap = input == nullptr;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const int64_t bytes = job.layout.piece_bytes(static_cast<int64_t>(index));
    may_overlap |= overlaps_input(job, input, outputs[index], bytes);
  }
  return may_overlap;
}

}  // namespace cleave::cpu
