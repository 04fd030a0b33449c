// Operators that reduce or accumulate along axes.
#include <algorithm>
#include <span>
#include <utility>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void reduce_axes(Site& site, const std::vector<int64_t>& axes) {
  const bool keeps = site.integer("keepdims", 1) != 0;
  if (axes.empty() && !keeps) site.out().shape = Shape{};
  if (!site.in(0).shape) return;
  const Shape& input = *site.in(0).shape;
  std::vector<bool> is_reduced(input.size());
  const std::vector<size_t> reduced = *site.axes(axes, input.size());
  for (const size_t axis : reduced) is_reduced[axis] = true;
  Shape& shape = site.out().shape.emplace();
  for (size_t i = 0; i < input.size(); ++i) {
    if (keeps || !is_reduced[i]) shape.push_back(is_reduced[i] ? 1 : input[i]);
  }
}

void reduce_contents(Site& site) {
  const std::optional<std::vector<Dim>>& contents = site.in(0).contents;
  if (!contents || contents->empty()) return;
  const std::string& op = site.node.op;
  Dim (Dims::* const step)(Dim, Dim) = op == "ReduceProd"  ? &Dims::mul
                                       : op == "ReduceSum" ? &Dims::add
                                       : op == "ReduceMin" ? &Dims::min
                                       : op == "ReduceMax" ? &Dims::max
                                                           : nullptr;
  if (!step) return;
  Dim result = contents->front();
  for (const Dim dim : std::span(*contents).subspan(1)) result = (site.dims.*step)(result, dim);
  site.out().contents = {{result}};
}

void reduce(Site& site) {
  const std::optional<std::vector<int64_t>> axes = site.list("axes", 1);
  if (!axes) {
    const std::optional<size_t> rank = site.in(0).rank();
    if (rank && site.integer("keepdims", 1) != 0) site.out().shape = site.unknown(*rank);
    return;
  }
  if (axes->empty() && site.integer("noop_with_empty_axes", 0) != 0) return same_shape(site);
  reduce_axes(site, *axes);
  reduce_contents(site);
}

void arg_reduce(Site& site) {
  site.out().type = kInt64;
  reduce_axes(site, {site.integer("axis", 0)});
}

void cumulative_sum(Site& site) {
  same_shape(site);
  if (!site.in(0).contents || site.integer("reverse", 0) != 0) return;
  const bool is_exclusive = site.integer("exclusive", 0) != 0;
  std::vector<Dim>& sums = site.out().contents.emplace();
  Dim total = 0;
  for (const Dim dim : *site.in(0).contents) {
    const Dim before = std::exchange(total, site.dims.add(total, dim));
    sums.push_back(is_exclusive ? before : total);
  }
}

void of_square_matrices(Site& site) {
  site.require_rank(0, 2, kHighestRank);
  same_shape(site);
  const std::optional<Shape>& input = site.in(0).shape;
  if (input) Site::require_same(input->back(), (*input)[input->size() - 2]);
}

void determinant(Site& site) {
  of_square_matrices(site);
  if (site.out().shape) site.out().shape->resize(site.out().shape->size() - 2);
}

void loss(Site& site) {
  const std::optional<Shape>& scores = site.in(0).shape;
  site.set_output(1, site.in(0).type, scores);
  site.require_rank(0, 2, kHighestRank);
  site.require_rank(2, 1);
  std::optional<Shape> each = scores;
  if (each) {
    Site::require_same((*each)[1], site.shape_of_rank(2, 1)[0]);
    // onnxruntime runs these as Reshapes, which cannot take an empty tensor.
    Site::require(std::ranges::count(*each, 0) == 0);
    each->erase(each->begin() + 1);
    const Shape labels = site.shape_of_rank(1, each->size());
    for (size_t i = 0; i < labels.size(); ++i) {
      Site::require_same((*each)[i], labels[i]);
      // onnxruntime does not make the two agree.
      if ((*each)[i] != labels[i]) (*each)[i] = site.unknown();
    }
  }
  site.out().shape = site.text("reduction", "mean") == "none" ? each : Shape{};
}

}  // namespace

void add_reduction_rules(RuleTable& table) {
  table.add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
             "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
            since(1), {reduce, {1}});
  table.add({"ArgMax", "ArgMin"}, since(1), {arg_reduce});
  table.add({"CumSum"}, since(11), {cumulative_sum});
  table.add({"Det"}, since(11), {determinant});
  table.add({"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}, since(12), {loss});
  table.add_microsoft({"Inverse"}, {of_square_matrices});
}

}  // namespace cleave::facts
