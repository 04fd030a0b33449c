// cleave._rewriter: the C++ rewriter and verifier, for python/cleave.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/refusal.h"
#include "cleave/convert.h"
#include "error.h"
#include "gil.h"
#include "interrupts.h"
#include "model_source.h"
#include "onnx/document.h"
#include "verify.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

Converted run(const BytesOrPath& model, const LowerOptions& lowering,
              std::optional<VerifyOptions> verification,
              std::optional<std::filesystem::path> output,
              std::optional<std::filesystem::path> rest) {
  const Interrupts interrupts;
  ConvertOptions options{lowering,   std::move(verification), std::move(output), interrupts,
                         interrupts, std::move(rest)};
  options.lowering.heartbeat = interrupts;
  const ModelSource source = source_of(model);
  return unwrap(without_gil([&] { return convert(source, options); }));
}

nb::bytes fetch(const auto& read) {
  const std::string bytes =
      unwrap(without_gil([&] { return catch_refusal<Result<std::string>>({}, read); }));
  return nb::bytes(bytes.data(), bytes.size());
}

nb::bytes serialize(const Lowered& lowered) {
  return fetch([&] { return lowered.serialize(); });
}

bool has_external_weights(const Lowered& lowered) {
  return !onnx::external_tensors(lowered.document().model()).empty();
}

/// The contents of one of the model's external tensors, which is given as a TensorProto.
nb::bytes read_external(const Lowered& lowered, const nb::bytes& tensor) {
  const std::string_view encoded(tensor.c_str(), tensor.size());
  return fetch([&] {
    ir::Model owner;
    return lowered.document().read_external(*onnx::read_tensor(owner, encoded));
  });
}

/// As JSON and as text.
std::pair<std::string, std::string> render(const auto& outcome) {
  return {to_json(outcome), to_text(outcome)};
}

auto report(const Converted& converted) { return render(converted.lowered.report()); }

auto verdict(const Converted& converted) {
  const std::optional<Verdict>& found = converted.report.verdict;
  return found ? std::optional(render(*found)) : std::nullopt;
}

}  // namespace

NB_MODULE(_rewriter, module) {
  nb::enum_<Keepdims>(module, "Keepdims")
      .value("by_producer", Keepdims::kByProducer)
      .value("spec", Keepdims::kSpec)
      .value("onnxruntime", Keepdims::kOnnxruntime);
  nb::class_<LowerOptions>(module, "LowerOptions")
      .def(nb::init<>())
      .def_rw("target", &LowerOptions::target)
      .def_rw("flatten_io", &LowerOptions::flatten_io)
      .def_rw("lengths", &LowerOptions::lengths)
      .def_rw("dims", &LowerOptions::dims)
      .def_rw("shapes", &LowerOptions::shapes)
      .def_rw("values", &LowerOptions::values)
      .def_rw("keepdims", &LowerOptions::keepdims)
      .def_rw("max_unroll", &LowerOptions::max_unroll)
      .def_rw("rest", &LowerOptions::rest)
      .def_rw("held_bytes", &LowerOptions::held_bytes);
  nb::class_<Lowered>(module, "Lowered")
      .def("rest", &Lowered::rest)
      .def("serialize", serialize)
      .def("has_external_weights", has_external_weights)
      .def("read_external", read_external);
  bind_verification(module);
  nb::class_<Converted>(module, "Converted")
      .def_ro("lowered", &Converted::lowered)
      .def("report", report)
      .def("verdict", verdict);
  module.def("convert", run, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none());
}

}  // namespace cleave::python
