// Operators that run along an axis. Sums and products of floats depend on their order, so only
// those of integers are evaluated.
#include <cmath>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "facts/evaluation.h"

namespace cleave::facts {
namespace {

/// onnxruntime reduces some integers by way of double.
int64_t within_float64(std::optional<int64_t> number) {
  decline_unless(number && is_exact_in_float64(*number));
  return *number;
}

/// The first input's shape, with 1 on each axis that is reduced.
Extents reduced_shape(const Evaluation& e) {
  Extents shape = e.in(0).shape;
  const Extents axes = e.op().starts_with("Arg") ? Extents{e.site.integer("axis", 0)}  //
                                                 : e.list("axes", 1);
  decline_unless(e.in(0).size() > 0);
  if (axes.empty() && e.site.integer("noop_with_empty_axes", 0) == 0) std::ranges::fill(shape, 1);
  for (const int64_t axis : axes) shape[static_cast<size_t>(wrapped(axis, std::ssize(shape)))] = 1;
  return shape;
}

void accumulate(Evaluation& e) {
  const bool is_sum = e.op() == "ReduceSum";
  const Extents shape = reduced_shape(e);
  std::vector<int64_t> totals(static_cast<size_t>(*checked_product(shape)), is_sum ? 0 : 1);
  for_each_index(e.in(0).shape, [&](size_t offset, Index index) {
    int64_t& total = totals[broadcast_offset(index, shape)];
    const int64_t term = within_float64(integer_at(e.in(0), offset));
    total = within_float64(is_sum ? checked_add(total, term) : checked_mul(total, term));
  });
  decline_unless(totals.size() == e.out().size());
  for (size_t i = 0; i < totals.size(); ++i) store(e.out(), i, totals[i]);
}

void find_extreme(Evaluation& e) {
  const Array& input = e.in(0);
  const Extents shape = reduced_shape(e);
  const bool is_max = e.op().ends_with("Max");
  const bool takes_last = e.site.integer("select_last_index", 0) != 0;
  const std::optional<size_t> axis =
      e.op().starts_with("Arg") ? std::optional(e.axis(0)) : std::nullopt;
  std::vector<std::optional<size_t>> best(static_cast<size_t>(*checked_product(shape)));
  decline_unless(best.size() == e.out().size());
  for_each_index(input.shape, [&](size_t offset, Index index) {
    const size_t place = broadcast_offset(index, shape);
    const auto order = order_of(input, offset, input, best[place].value_or(offset));
    if (best[place] && (order == 0 ? !takes_last : (order > 0) != is_max)) return;
    best[place] = offset;
    axis ? store(e.out(), place, index[*axis]) : copy_element(input, offset, e.out(), place);
  });
}

void running_sum(Evaluation& e) {
  const Extents& shape = e.in(0).shape;
  const auto axis = static_cast<size_t>(wrapped(integer_at(e.in(1), 0), std::ssize(shape)));
  const bool is_exclusive = e.site.integer("exclusive", 0) != 0;
  const bool is_reversed = e.site.integer("reverse", 0) != 0;
  if (e.out().size() == 0) return;
  Extents lines = shape;
  lines[axis] = 1;
  for_each_index(lines, [&](size_t, Index start) {
    Extents place(start.begin(), start.end());
    int64_t total = 0;
    for (int64_t i = 0; i < shape[axis]; ++i) {
      place[axis] = is_reversed ? shape[axis] - 1 - i : i;
      const size_t offset = offset_of(place, shape);
      const int64_t before = total;
      total = within_float64(checked_add(total, integer_at(e.in(0), offset)));
      store(e.out(), offset, is_exclusive ? before : total);
    }
  });
}

void nonzero(Evaluation& e) {
  const Array& input = e.in(0);
  // Runtimes disagree on the shape that a scalar gives.
  decline_unless(!input.shape.empty());
  Extents found;
  for_each_index(input.shape, [&](size_t offset, Index index) {
    if (is_nonzero(input, offset)) found.insert(found.end(), index.begin(), index.end());
  });
  const size_t rank = input.shape.size();
  const size_t count = found.size() / rank;
  Array& result = e.make_output({static_cast<int64_t>(rank), static_cast<int64_t>(count)});
  for (size_t i = 0; i < found.size(); ++i) store(result, i % rank * count + i / rank, found[i]);
}

/// Some runtimes count in float and others in double; some add the step again and again, and
/// others multiply it. They must all agree.
void range(Evaluation& e) {
  decline_unless(e.in(0).size() == 1 && e.in(1).size() == 1 && e.in(2).size() == 1);
  const double start = real_at(e.in(0), 0);
  const double limit = real_at(e.in(1), 0);
  const double step = real_at(e.in(2), 0);
  const bool is_single = e.in(0).type == ElementType::kFloat32;
  const auto rounded = [&](double number) {
    return is_single ? static_cast<float>(number) : number;
  };
  const double count = std::max(std::ceil((limit - start) / step), 0.0);
  decline_unless(step != 0 && count < 0x1p31);
  decline_unless(count == std::max(std::ceil(rounded(limit - start) / step), 0.0));
  decline_unless(count == std::max(std::ceil(rounded(rounded(limit - start) / step)), 0.0));
  Array& result = e.make_output({static_cast<int64_t>(count)});
  double number = start;
  for (size_t i = 0, size = result.size(); i < size; ++i, number += step) {
    const double distance = static_cast<double>(i) * step;
    decline_unless(number == rounded(number) && distance == rounded(distance));
    decline_unless(number == start + distance && number - start == distance);
    decline_unless(std::fma(static_cast<double>(i), step, -distance) == 0);
    is_real(result.type) ? store(result, i, number)
                         : store(result, i, static_cast<int64_t>(number));
  }
}

}  // namespace

void add_scan_evaluators(EvaluatorTable& table) {
  table["ReduceSum"] = table["ReduceProd"] = {accumulate};
  table["ReduceMin"] = table["ReduceMax"] = table["ArgMin"] = table["ArgMax"] = {find_extreme};
  table["CumSum"] = {running_sum};
  table["NonZero"] = {nonzero, true};
  table["Range"] = {range, true};
}

}  // namespace cleave::facts
