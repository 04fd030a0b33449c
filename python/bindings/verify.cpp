#include "verify.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/element_table.h"
#include "cleave/verify.h"
#include "error.h"
#include "gil.h"
#include "interrupts.h"
#include "model_source.h"

namespace cleave::python {
namespace {

namespace nb = nanobind;

using cleave::Array;
using verification::Datum;

/// An unknown name gives bare bytes, which take the type of the input that they fit.
Array array_of_numbers(const std::string& type_name, std::vector<int64_t> shape,
                       const nb::bytes& bytes) {
  Array array{ElementType::kUndefined, std::move(shape), {bytes.c_str(), bytes.size()}};
  for (const ElementInfo& info : element_table()) {
    if (info.name == type_name) array.type = info.type;
  }
  return array;
}

Array array_of_strings(std::vector<int64_t> shape, const std::vector<nb::bytes>& strings) {
  Array array{ElementType::kString, std::move(shape)};
  for (const nb::bytes& text : strings) array.strings.emplace_back(text.c_str(), text.size());
  return array;
}

void add_feed(VerifyOptions& options,
              std::map<std::string, std::variant<Array, std::vector<Array>>> feed) {
  verification::Values& values = options.feeds.emplace_back();
  for (auto& [name, value] : feed) {
    Array* tensor = std::get_if<Array>(&value);
    values[name] = tensor ? Datum::of(std::move(*tensor))
                          : Datum{Datum::Kind::kList, std::get<1>(std::move(value))};
  }
}

/// Loads only this module, so that it starts fast and depends on no search path.
constexpr const char* kWorker =
    "import sys; from importlib.machinery import ExtensionFileLoader as Loader, ModuleSpec;"
    "loader = Loader('_rewriter', sys.argv[1]);"
    "module = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path));"
    "loader.exec_module(module); module.be_worker()";

/// The worker is this interpreter, since pip may have put the program anywhere. A frozen app has
/// none, and would start itself again, so it keeps the default.
void init_options(VerifyOptions* options) {
  new (options) VerifyOptions;
  const auto sys_has = [](const char* name) {
    PyObject* value = PySys_GetObject(name);
    return value && PyObject_IsTrue(value) == 1;
  };
  if (sys_has("frozen") || !sys_has("executable")) return;
  const auto path_in = [](const char* module, const char* name) {
    return nb::cast<std::filesystem::path>(nb::module_::import_(module).attr(name)).string();
  };
  options->worker = {path_in("sys", "executable"),           "-S", "-P", "-c", kWorker,
                     path_in("cleave._rewriter", "__file__")};
}

auto compare(const BytesOrPath& first, const BytesOrPath& second, VerifyOptions options,
             const std::optional<BytesOrPath>& rest) {
  if (rest) options.rest = source_of(*rest);
  const ModelSource a = source_of(first);
  const ModelSource b = source_of(second);
  const Progress progress = Interrupts();
  const Verdict verdict = unwrap(without_gil([&] { return verify(a, b, options, progress); }));
  return std::pair(to_json(verdict), to_text(verdict));
}

}  // namespace

void bind_verification(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static("of_numbers", array_of_numbers)
      .def_static("of_strings", array_of_strings);
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def("__init__", init_options)
      .def_rw("inputs", &VerifyOptions::inputs)
      .def("add_feed", add_feed)
      .def_rw("dims", &VerifyOptions::dims)
      .def_rw("shapes", &VerifyOptions::shapes)
      .def_rw("values", &VerifyOptions::values)
      .def_rw("seed", &VerifyOptions::seed)
      .def_rw("atol", &VerifyOptions::atol)
      .def_rw("rtol", &VerifyOptions::rtol)
      .def_rw("timeout", &VerifyOptions::timeout_seconds)
      .def_rw("onnxruntime", &VerifyOptions::onnxruntime);
  module.def("be_worker", [] { verification::be_worker(); });
  module.def("verify", compare, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace cleave::python
