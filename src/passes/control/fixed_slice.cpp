// A Slice of a fixed size at a run-time position becomes a Gather, whose shape every engine knows.
// Slice clamps its bounds and Gather does not, so the piece must be proved to lie inside the axis.
#include <algorithm>

#include "cleave/rules.h"
#include "emit/ops.h"
#include "facts/bounds.h"
#include "passes/control/control.h"

namespace cleave::control {
namespace {

/// Whether a node that runs whenever the Slice does fails unless its result has extent 1 there.
bool is_squeezed(Walk& walk, Builder& b, const Value& piece, size_t axis, size_t rank) {
  return std::ranges::any_of(piece.readers, [&](const Node* reader) {
    if (!reader->is("Squeeze") || reader->input(0) != &piece) return false;
    std::vector<int64_t> axes;
    if (const Attribute* listed = reader->find("axes")) axes = listed->integers;
    // The walk has not got to the Squeeze, so its axes may have no facts yet.
    if (const Value* given = reader->input(1)) {
      const Node* source = given->producer;
      const Attribute* value = source && source->is("Constant") ? source->find("value") : nullptr;
      const Facts facts = value && !value->tensors.empty()
                              ? b.facts().of_constant(*value->tensors[0])
                              : b.facts(given->initializer ? walk.lookup(given).tensor : nullptr);
      for (const Dim dim : facts.contents.value_or(Shape{})) {
        if (dim.constant()) axes.push_back(dim.offset);
      }
    }
    return std::ranges::any_of(axes, [&](int64_t each) {
      const Result<size_t> resolved = resolve_axis(each, rank);
      return resolved && *resolved == axis;
    });
  });
}

}  // namespace

Outcome gather_fixed_slice(Walk& walk, Builder& b, const Node& node) {
  if (node.outputs.size() != 1 || !node.outputs[0] ||
      (b.target().shape_arithmetic && b.target().runtime_slices)) {
    return Outcome::declined();
  }
  const auto operand = [&](size_t input) { return walk.tensor(node.input(input), node); };
  const std::optional<Shape> shape = b.facts(operand(0)).shape;
  const std::optional<Dim> start = b.facts(operand(1)).scalar();
  const std::optional<Dim> end = b.facts(operand(2)).scalar();
  const std::optional<int64_t> given_axis = node.input(3) ? b.facts().integer(operand(3)) : 0;
  const std::optional<int64_t> step = node.input(4) ? b.facts().integer(operand(4)) : 1;
  if (!shape || !start || !end || start->constant() || !given_axis || !(step > 0)) {
    return Outcome::declined();
  }
  const Result<size_t> axis = resolve_axis(*given_axis, shape->size());
  if (!axis || may_be_strings(b.facts(operand(0)).type)) return Outcome::declined();
  const auto along = static_cast<int64_t>(*axis);

  Dims& dims = b.dims();
  const int64_t size = dims.sub(*end, *start).constant().value_or(0);
  if (step == 1 && size > 0 && size <= kMostGathered && is_at_most(dims, 0, *start) &&
      is_at_most(dims, *end, (*shape)[*axis])) {
    return Outcome::replaced({gather_run(b, operand(0), along, as_index(b, operand(1)), size)});
  }
  if (!is_squeezed(walk, b, *node.outputs[0], *axis, shape->size())) return Outcome::declined();
  Value* first = as_index(b, operand(1));
  if (!dims.is_nonnegative(*start)) {
    first = max(b, first, sub(b, 0, extent_of(b, operand(0), along)));
  }
  return Outcome::replaced({gather(b, operand(0), first, along)});
}

}  // namespace cleave::control
