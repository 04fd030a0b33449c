// What is known about the elements of a sequence, and which form that allows.
#pragma once

#include <optional>
#include <vector>

#include "emit/builder.h"

namespace cleave::sequences {

using namespace emit;

/// From the simplest to the most general.
enum class Form { kSlots, kSlices, kStack, kPacked };

/// One axis, across all the elements of a sequence.
struct Extent {
  Dim dim{};  ///< If the axis is ragged, the extent of some element; a constant one, if any is.
  bool is_ragged = false;
  bool surely_differs = false;
  std::optional<Dim> limit{};  ///< For a ragged axis, as Dims::Symbol::limit.
  bool is_never_zero = false;  ///< For a ragged axis.
};

/// Holds for every element; an empty sequence satisfies anything.
struct Elements {
  ElementType type = ElementType::kUndefined;
  bool may_exist = false;
  std::optional<std::vector<Extent>> axes{};  ///< Absent if the ranks are unknown or differ.
  /// With no `axes`: present if the elements share a shape all the same, with that shape's level.
  std::optional<Level> shared_shape{};

  static Elements of(const Facts& tensor);
  std::optional<size_t> rank() const { return axes ? std::optional(axes->size()) : std::nullopt; }
};

/// A ConcatFromSequence that every run gives the sequence to. It would fail unless the elements
/// agreed on all axes but its own, so they may be taken to agree. An element that adds nothing to
/// that axis is the exception: onnxruntime lets it have any shape.
struct Demand {
  bool stacks = false;
  int64_t axis = 0;
  Level level = 0;
};

/// How the elements of a sequence of unknown length are joined into tensors.
struct JoinLayout {
  Form form = Form::kStack;
  int64_t axis = 0;              ///< Negative only if the rank is unknown.
  std::optional<size_t> rank{};  ///< The elements'.

  bool operator==(const JoinLayout&) const = default;
};

Elements unite(Dims& dims, const Elements& a, const Elements& b);
Elements refine(Dims& dims, Elements elements, const std::optional<Demand>& demand);
/// What holds for the elements of all the trips of a loop together.
Elements across_trips(Dims& dims, Elements elements, Level loop);
/// Whether `claim` says nothing that `actual` does not.
bool covers(const Elements& claim, const Elements& actual);
/// The shape of an element that is picked inside `depth` loops.
std::optional<Shape> shape_of_one(Dims& dims, const Elements& elements, Level depth);

/// The simplest layout in which such elements can be added and removed. If several would do, the
/// one that the demand can use as it is.
JoinLayout layout_for(const Elements& elements, const std::optional<Demand>& demand = {});

}  // namespace cleave::sequences
