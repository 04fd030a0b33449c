// cleave._kernels: `split` and `split_to_sequence`, with no Python between the caller and here.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "cleave/rules.h"
#include "cleave/tensor.h"
#include "cpu/copier.h"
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

void copy_references(const Request& request, std::span<const Array> outputs) {
  const std::vector<Array> views = views_of(request);
  for (size_t index = 0; index < views.size(); ++index) {
    if (PyArray_CopyInto(outputs[index].get(), views[index].get()) < 0) throw nb::python_error();
  }
}

void copy_bytes(const Request& request, std::span<const Array> outputs, Executor& executor) {
  const Layout& layout = request.job.layout;
  const cpu::Copier copier(layout, request.cut.axis, request.input.source());
  const std::byte* const input = request.input.data();
  cpu::Scratch<void*> places(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) places[index] = outputs[index].data();
  std::optional<ReleasedGil> released;
  if (layout.total_bytes() >= kBytesWorthReleasingGil) released.emplace();
  copier.run(input, places.data(), executor);
}

void fill(const Request& request, std::span<const Array> outputs, const Options& options) {
  if (options.device == "webgpu") return copy_on_webgpu(request, outputs);
  if (request.input.holds_references()) return copy_references(request, outputs);
  copy_bytes(request, outputs, shared_pool(static_cast<size_t>(options.threads.value_or(0))));
}

nb::list list_of(std::span<const Array> arrays) {
  auto list = nb::steal<nb::list>(PyList_New(static_cast<Py_ssize_t>(arrays.size())));
  if (!list.is_valid()) throw nb::python_error();
  for (size_t index = 0; index < arrays.size(); ++index) {
    PyList_SET_ITEM(list.ptr(), index, arrays[index].object().inc_ref().ptr());
  }
  return list;
}

template <typename Op>
nb::list run(const Op& op, nb::handle x, const Options& options) {
  check(options);
  const Array input = Array::from(x, "the input");
  const Cut cut = unwrap(resolve(op, input.shape()));
  const Request request{input, cut, unwrap(cpu::job_of(cut, input.source()))};
  if (!options.copy) return list_of(views_of(request));
  if (options.out.is_none()) {
    const std::vector<Array> outputs = allocate_outputs(request);
    fill(request, outputs, options);
    return list_of(outputs);
  }
  nb::list out(options.out);  // A copy, which no other thread can change.
  fill(request, checked_outputs(request, out), options);
  return out;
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
