// cleave._rewriter: the C++ rewriter and verifier, for python/cleave.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "cleave/lower.h"
#include "cleave/verify.h"
#include "error.h"
#include "gil.h"
#include "onnx/document.h"
#include "verify.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

Lowered from_file(const std::filesystem::path& path, const LowerOptions& options) {
  return unwrap(without_gil([&] { return lower_file(path, options); }));
}

Lowered from_bytes(const nb::bytes& bytes, const LowerOptions& options) {
  const std::string_view view(bytes.c_str(), bytes.size());
  return unwrap(without_gil([&] { return lower_bytes(view, options); }));
}

void save(const Lowered& lowered, const std::filesystem::path& path) {
  unwrap(without_gil([&] { return lowered.save(path); }));
}

nb::bytes serialize(const Lowered& lowered, bool is_rooted) {
  const std::string bytes = without_gil(
      [&] { return is_rooted ? lowered.document().serialize_rooted() : lowered.serialize(); });
  return nb::bytes(bytes.data(), bytes.size());
}

/// As JSON and as text.
std::pair<std::string, std::string> render(const auto& outcome) {
  return {to_json(outcome), to_text(outcome)};
}

auto compare_with_original(const Lowered& lowered, const VerifyOptions& options) {
  return render(unwrap(without_gil([&] { return verify(lowered, options); })));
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
      .def_rw("keepdims", &LowerOptions::keepdims)
      .def_rw("max_unroll", &LowerOptions::max_unroll);
  nb::class_<Lowered>(module, "Lowered")
      .def("report", [](const Lowered& lowered) { return render(lowered.report()); })
      .def("verify", compare_with_original)
      .def("save", save)
      .def("serialize", serialize, nb::arg("rooted") = false);
  bind_verification(module);
  module.def("lower_file", from_file);
  module.def("lower_bytes", from_bytes, nb::keep_alive<0, 1>());
}

}  // namespace cleave::python
