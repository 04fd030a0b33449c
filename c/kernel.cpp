#include "cleave/kernel.h"

#include <algorithm>
#include <iterator>

#include "errors.h"

struct CleavePlan {
  cleave::Plan plan;
  cleave::ElementType type;
  size_t rank;
  bool is_empty;
  std::vector<int64_t> shapes{};  ///< Of all the pieces, so that a run need not work them out.

  std::span<const int64_t> shape(size_t index) const {
    return std::span(shapes).subspan(index * rank, rank);
  }
};

namespace cleave::c {
namespace {

const CleavePlan* make_plan(const auto& op, const CleaveTensorType& input) {
  const auto type = static_cast<ElementType>(input.type);
  if (type == ElementType::kString) refuse_argument("type", "is not a type of whole bytes");
  const std::span strides(input.strides, input.strides ? input.rank : 0);
  const std::span shape = array_of(input.shape, input.rank, "shape");
  CleavePlan made{value_of(Plan::create(op, type, shape, strides)), type, input.rank,
                  std::ranges::count(shape, 0) > 0};
  for (size_t index = 0; index < made.plan.output_count(); ++index) {
    std::ranges::copy(made.plan.output_shape(index), std::back_inserter(made.shapes));
  }
  return new CleavePlan(std::move(made));
}

template <typename T>
std::span<T> one_for_each_piece(const CleavePlan* plan, T* first, size_t count,
                                std::string_view name) {
  if (count != required(plan, "plan")->plan.output_count()) {
    refuse_argument("count", "is not the number of pieces");
  }
  return array_of(first, count, name);
}

}  // namespace
}  // namespace cleave::c

using namespace cleave::c;

CleaveError cleave_plan_split(const CleaveTensorType* input, int64_t axis, const int64_t* sizes,
                              size_t count, const CleavePlan** plan) try {
  *required(plan, "plan") = nullptr;
  cleave::Split op{.axis = axis};
  if (sizes) {
    op.split = cleave::SplitArgument{std::span(sizes, count)};
  } else {
    op.num_outputs = static_cast<int64_t>(count);
  }
  *plan = make_plan(op, *required(input, "input"));
  return nullptr;
} catch (...) {
  return current_error();
}

CleaveError cleave_plan_chunks(const CleaveTensorType* input, int64_t axis, int64_t chunk,
                               const CleavePlan** plan) try {
  *required(plan, "plan") = nullptr;
  const cleave::SplitArgument scalar{std::span(&chunk, 1), /*rank=*/0};
  *plan = make_plan(cleave::SplitToSequence{axis, scalar}, *required(input, "input"));
  return nullptr;
} catch (...) {
  return current_error();
}

void cleave_plan_free(const CleavePlan* plan) { delete plan; }

size_t cleave_plan_count(const CleavePlan* plan) { return plan ? plan->plan.output_count() : 0; }

CleaveError cleave_plan_piece(const CleavePlan* plan, size_t index, int64_t* shape,
                              size_t* bytes) try {
  if (index >= cleave_plan_count(required(plan, "plan"))) {
    refuse_argument("index", "is past the last piece");
  }
  const std::span<const int64_t> extents = plan->shape(index);
  *required(bytes, "bytes") = byte_width(plan->type);
  for (const int64_t extent : extents) *bytes *= static_cast<size_t>(extent);
  std::ranges::copy(extents, required(shape, "shape"));
  return nullptr;
} catch (...) {
  return current_error();
}

CleaveError cleave_plan_run(const CleavePlan* plan, const void* input, void* const* outputs,
                            size_t count, size_t threads) try {
  const auto addresses = one_for_each_piece(plan, outputs, count, "outputs");
  std::vector<cleave::Output> described(count);
  for (size_t index = 0; index < count; ++index) {
    described[index] = {addresses[index], plan->type, plan->shape(index)};
  }
  const cleave::Status status = plan->plan.run(input, described, cleave::shared_pool(threads));
  if (!status) throw cleave::Refusal(status.error());
  return nullptr;
} catch (...) {
  return current_error();
}

CleaveError cleave_plan_views(const CleavePlan* plan, const void* input, const void** starts,
                              size_t count) try {
  const auto places = one_for_each_piece(plan, starts, count, "starts");
  if (plan->is_empty) {
    std::ranges::fill(places, input);
    return nullptr;
  }
  std::ranges::transform(plan->plan.views(required(input, "input")), places.begin(),
                         &cleave::View::data);
  return nullptr;
} catch (...) {
  return current_error();
}
