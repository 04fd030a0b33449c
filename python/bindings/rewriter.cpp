// cleave._rewriter: the C++ rewriter and verifier, for python/cleave.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "cleave/lower.h"
#include "cleave/verify.h"
#include "error.h"
#include "gil.h"
#include "onnx/document.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

template <typename Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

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

using BytesOrPath = std::variant<nb::bytes, std::filesystem::path>;

ModelSource source_of(const BytesOrPath& model) {
  const nb::bytes* bytes = std::get_if<nb::bytes>(&model);
  if (bytes) return std::string_view(bytes->c_str(), bytes->size());
  return std::get<std::filesystem::path>(model);
}

auto compare(const BytesOrPath& first, const BytesOrPath& second, const VerifyOptions& options) {
  const ModelSource a = source_of(first);
  const ModelSource b = source_of(second);
  return render(unwrap(without_gil([&] { return verify(a, b, options); })));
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
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def(nb::init<>())
      .def_rw("inputs", &VerifyOptions::inputs)
      .def_rw("seed", &VerifyOptions::seed)
      .def_rw("atol", &VerifyOptions::atol)
      .def_rw("rtol", &VerifyOptions::rtol)
      .def_rw("timeout", &VerifyOptions::timeout_seconds)
      .def_rw("onnxruntime", &VerifyOptions::onnxruntime);
  nb::class_<Lowered>(module, "Lowered")
      .def("report", [](const Lowered& lowered) { return render(lowered.report()); })
      .def("verify", compare_with_original)
      .def("save", save)
      .def("serialize", serialize, nb::arg("rooted") = false);
  module.def("verify", compare);
  module.def("lower_file", from_file);
  module.def("lower_bytes", from_bytes, nb::keep_alive<0, 1>());
}

}  // namespace cleave::python
