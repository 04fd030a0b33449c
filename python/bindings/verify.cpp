#include "verify.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "cleave/verify.h"
#include "error.h"
#include "gil.h"
#include "model_source.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

auto compare(const BytesOrPath& first, const BytesOrPath& second, const VerifyOptions& options) {
  const ModelSource a = source_of(first);
  const ModelSource b = source_of(second);
  const Verdict verdict = unwrap(without_gil([&] { return verify(a, b, options); }));
  return std::pair(to_json(verdict), to_text(verdict));
}

}  // namespace

void bind_verification(nb::module_& module) {
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def(nb::init<>())
      .def_rw("inputs", &VerifyOptions::inputs)
      .def_rw("seed", &VerifyOptions::seed)
      .def_rw("atol", &VerifyOptions::atol)
      .def_rw("rtol", &VerifyOptions::rtol)
      .def_rw("timeout", &VerifyOptions::timeout_seconds)
      .def_rw("onnxruntime", &VerifyOptions::onnxruntime);
  module.def("verify", compare);
}

}  // namespace cleave::python
