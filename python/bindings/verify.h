#pragma once

#include <nanobind/nanobind.h>

namespace cleave::python {

/// Adds `verify` and its options.
void bind_verification(nanobind::module_& module);

}  // namespace cleave::python
