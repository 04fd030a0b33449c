// cleave._kernels: `split` and `split_to_sequence`, with no Python between the caller and here.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <memory>

#include "cleave/rules.h"
#include "cleave/tensor.h"
#include "cpu/copier.h"
#include "cpu/recent_plans.h"
#include "cpu/scratch.h"
#include "error.h"
#include "gil.h"
#include "outputs.h"
#include "sizes.h"
#include "webgpu_hook.h"

namespace cleave::python {
namespace {

// A shorter copy takes less time than handing the GIL over and getting it back.
constexpr int64_t kBytesWorthReleasingGil = 16384;

struct Options {
  nb::handle out;
  bool copy;
  std::optional<int64_t> threads;
  std::string_view device;
};

[[noreturn]] void refuse_option(std::string what, std::string why, std::string how) {
  raise({"kernel.bad-option", std::move(what), std::move(why), std::move(how)});
}

void check(const Options& options) {
  if (options.device != "cpu" && options.device != "webgpu") {
    refuse_option(fmt::format("there is no device '{}'", options.device),
                  "the device names the back end that copies", "use 'cpu' or 'webgpu'");
  }
  if (options.threads && *options.threads < 1) {
    refuse_option(fmt::format("threads is {}", *options.threads), "it counts the caller's thread",
                  "pass 1 or more, or None for the default");
  }
  if (options.out.is_none()) return;
  if (!options.copy) {
    refuse_option("out is given with copy=False", "views have no memory of their own to fill",
                  "remove one of the two");
  }
  if (!PyList_Check(options.out.ptr()) && !PyTuple_Check(options.out.ptr())) {
    refuse_option(fmt::format("out is a {}", nb::inst_name(options.out).c_str()),
                  "each piece goes to an array of its own", "pass a list of arrays");
  }
}

struct Plan {
  Plan(Cut resolved, const cpu::Source& source)
      : cut(std::move(resolved)),
        job(unwrap(cpu::job_of(cut, source))),
        copier(job.layout, cut.axis, source) {}

  const Cut cut;
  const cpu::Job job;
  const cpu::Copier copier;
  OverlapCheck check_overlap;
};

// What decides the cut, besides the axis and the sizes.
std::array<int64_t, 2> mode_of(const Split& op) {
  return {op.num_outputs.has_value(), op.num_outputs.value_or(0)};
}
std::array<int64_t, 1> mode_of(const SplitToSequence& op) { return {op.keepdims}; }

template <typename Op>
std::shared_ptr<Plan> plan_for(const Op& op, const cpu::Source& source) {
  // Guarded by the GIL. Never destroyed, since other threads may split while the process exits.
  static auto& recent = *new cpu::RecentPlans<Plan>;
  const int64_t numbers[] = {source.element_bytes, op.axis,
                             op.split ? static_cast<int64_t>(op.split->rank) : -1};
  const auto mode = mode_of(op);
  const cpu::RecentPlans<Plan>::Key key = {
      source.shape, numbers, mode, source.strides,
      op.split ? *op.split->values : std::span<const int64_t>{}};
  if (std::shared_ptr<Plan> known = recent.find(key)) return known;
  auto plan = std::make_shared<Plan>(unwrap(resolve(op, source.shape)), source);
  recent.keep(key, plan, plan->cut.pieces.count());
  return plan;
}

void copy_references(const Request& request, const nb::list& outputs) {
  const nb::list views = views_of(request);
  for (size_t index = 0; index < views.size(); ++index) {
    const Array to = Array::from(outputs[index], "an output");
    const Array from = Array::from(views[index], "the input");
    if (PyArray_CopyInto(to.get(), from.get()) < 0) throw nb::python_error();
  }
}

void copy_bytes(const Plan& plan, const std::byte* input, std::span<void* const> places,
                const Options& options) {
  Executor& executor = shared_pool(static_cast<size_t>(options.threads.value_or(0)));
  std::optional<ReleasedGil> released;
  if (plan.job.layout.total_bytes() >= kBytesWorthReleasingGil) released.emplace();
  plan.copier.run(input, places.data(), executor);
}

template <typename Op>
nb::list run(const Op& op, nb::handle x, const Options& options) {
  check(options);
  const Array input = Array::from(x, "the input");
  if (!options.copy) {
    const Cut cut = unwrap(resolve(op, input.shape()));
    return views_of({input, cut, unwrap(cpu::job_of(cut, input.source()))});
  }
  const std::shared_ptr<Plan> plan = plan_for(op, input.source());
  const Request request{input, plan->cut, plan->job};
  cpu::Scratch<void*> places(static_cast<size_t>(plan->cut.pieces.count()));
  const bool allocates = options.out.is_none();
  // `out` is copied, so that no other thread can change it.
  nb::list outputs = allocates ? allocate_outputs(request, places.span()) : nb::list(options.out);
  std::vector<Array> wrappers;
  if (!allocates) {
    wrappers = check_outputs(request, outputs, places.span());
    plan->check_overlap(request, places.span());
  }
  if (options.device == "webgpu") {
    copy_on_webgpu(request, places.span());
  } else if (input.holds_references()) {
    copy_references(request, outputs);
  } else {
    copy_bytes(*plan, input.data(), places.span(), options);
  }
  return outputs;
}

nb::list split(nb::handle x, nb::handle sizes, std::optional<int64_t> num_outputs, int64_t axis,
               nb::handle out, bool copy, std::optional<int64_t> threads, std::string_view device) {
  const Sizes parsed(sizes);
  return run(Split{axis, parsed.argument(), num_outputs}, x, {out, copy, threads, device});
}

nb::list split_to_sequence(nb::handle x, nb::handle sizes, int64_t axis, int64_t keepdims,
                           nb::handle out, bool copy, std::optional<int64_t> threads,
                           std::string_view device) {
  const Sizes parsed(sizes);
  return run(SplitToSequence{axis, parsed.argument(), keepdims != 0}, x,
             {out, copy, threads, device});
}

constexpr const char* kSplitDoc = R"(Cuts `x` along `axis`, as ONNX Split does, and returns a list.

Give either `sizes`, one for each piece, or `num_outputs`, for equal pieces of which only the last
may be shorter. The pieces are new dense arrays, or the arrays in `out`, or with `copy=False` views
of `x`. `threads` limits the threads used. Raises `cleave.Error` before it writes anything.)";

constexpr const char* kSplitToSequenceDoc =
    R"(Cuts `x` along `axis`, as ONNX SplitToSequence does, and returns a list.

`split` is a list of sizes, or one chunk size (never a number of pieces). Without it each piece has
size 1, and loses the axis unless `keepdims`. The other arguments are those of `split`.)";

}  // namespace
}  // namespace cleave::python

NB_MODULE(_kernels, module) {
  using namespace cleave::python;
  using namespace nb::literals;
  import_numpy();
  module.def("split", split, "x"_a, "sizes"_a = nb::none(), nb::kw_only(),
             "num_outputs"_a = nb::none(), "axis"_a = 0, "out"_a = nb::none(), "copy"_a = true,
             "threads"_a = nb::none(), "device"_a = "cpu", kSplitDoc);
  module.def("split_to_sequence", split_to_sequence, "x"_a, "split"_a = nb::none(), nb::kw_only(),
             "axis"_a = 0, "keepdims"_a = true, "out"_a = nb::none(), "copy"_a = true,
             "threads"_a = nb::none(), "device"_a = "cpu", kSplitToSequenceDoc);
  module.def("release_cached_memory", cleave::release_cached_memory,
             "Returns to the system the memory of freed pieces, which is otherwise reused.");
}
