// What an evaluator is, and what it is given. An evaluator computes a node's outputs from inputs
// that are all known, and declines wherever two runtimes could give different bits.
#pragma once

#include <algorithm>
#include <compare>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cleave/array.h"
#include "facts/rule.h"

namespace cleave::facts {

using Extents = std::vector<int64_t>;
using Index = std::span<const int64_t>;

/// Thrown by an evaluator whose node fails, or is not the same in every runtime.
struct Decline {};

inline void decline_unless(bool holds) {
  if (!holds) throw Decline{};
}

/// A node whose shape rule has run.
struct Evaluation {
  Site& site;
  std::vector<std::optional<Array>> inputs;  ///< Absent where one is left out.
  int64_t most_elements;
  /// Zeros of the types and shapes that the rule gave, for the evaluator to fill in.
  std::vector<Array> outputs{};

  std::string_view op() const { return site.node.op; }
  bool has(size_t input) const { return input < inputs.size() && inputs[input]; }
  const Array& in(size_t input) const {
    decline_unless(has(input));
    return *inputs[input];
  }
  Array& out() { return outputs.front(); }
  /// Makes the first output, for an evaluator that finds its shape.
  Array& make_output(Extents shape);
  /// As `Site::list`.
  std::vector<int64_t> list(std::string_view attribute, size_t input) const;
  /// The attribute `axis`, as an axis of the first input.
  size_t axis(int64_t otherwise) const;
};

struct Evaluator {
  void (*apply)(Evaluation&);
  /// If so, it calls `make_output`. If not, it runs only where the rule has found each extent.
  bool finds_shape = false;
};
using EvaluatorTable = std::unordered_map<std::string_view, Evaluator>;

void add_arithmetic_evaluators(EvaluatorTable& table);
void add_layout_evaluators(EvaluatorTable& table);
void add_scan_evaluators(EvaluatorTable& table);

/// Null if the operator is never evaluated.
const Evaluator* find_evaluator(const Node& node);

// Elements as numbers. Each declines a number that it cannot pass on faithfully: a NaN, whose
// payload runtimes treat differently, a denormal, which some flush to zero, or one out of range.

bool is_real(ElementType type);
/// Of an integer or bool type.
int64_t integer_at(const Array& array, size_t index);
std::vector<int64_t> integers_of(const Array& array);
/// Of any type, if a double holds it exactly.
double real_at(const Array& array, size_t index);
void store(Array& array, size_t index, int64_t number);
/// Rounds to float32. A 16-bit float must hold the number exactly, because onnxruntime computes
/// those in float32 and does not always round between nodes.
void store(Array& array, size_t index, double number);
bool is_nonzero(const Array& array, size_t index);
/// Declines two zeros of different sign, of which runtimes may pick either.
std::partial_ordering order_of(const Array& a, size_t in_a, const Array& b, size_t in_b);

// Elements as bits.

void broadcast_into(Array& result, const Array& source);
void copy_element(const Array& from, size_t source, Array& to, size_t destination);

// Positions in row-major order.

/// Maps a position that may count from the back to [0, extent).
int64_t wrapped(int64_t position, int64_t extent);
size_t offset_of(Index index, const Extents& shape);
/// The same for an index into a shape that this one is broadcast to.
size_t broadcast_offset(Index index, const Extents& shape);

/// Calls `visit(offset, index)` for each element of the shape, in order.
template <typename Visit>
void for_each_index(const Extents& shape, Visit visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Extents index(shape.size());
  for (size_t offset = 0;; ++offset) {
    visit(offset, Index(index));
    size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

}  // namespace cleave::facts
