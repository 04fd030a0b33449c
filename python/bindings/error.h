// Turns refusals into cleave.Error. Call these with the GIL held.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <utility>

#include "base/text.h"
#include "cleave/result.h"

namespace cleave::python {

[[noreturn]] inline void raise(const Diagnostic& error) {
  const nanobind::object type = nanobind::module_::import_("cleave._error").attr("Error");
  const nanobind::object instance =
      type(to_text(error), error.code, printable(error.what), printable(error.why),
           printable(error.how), printable(error.file), printable(error.node));
  PyErr_SetObject(type.ptr(), instance.ptr());
  throw nanobind::python_error();
}

inline void unwrap(const Status& status) {
  if (!status) raise(status.error());
}

template <typename T>
T unwrap(Result<T>&& result) {
  if (!result) raise(result.error());
  return *std::move(result);
}

}  // namespace cleave::python
