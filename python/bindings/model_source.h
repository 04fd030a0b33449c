#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/variant.h>

#include "cleave/verify.h"

namespace cleave::python {

using BytesOrPath = std::variant<nanobind::bytes, std::filesystem::path>;

/// Borrows the bytes.
inline ModelSource source_of(const BytesOrPath& model) {
  const nanobind::bytes* bytes = std::get_if<nanobind::bytes>(&model);
  if (bytes) return std::string_view(bytes->c_str(), bytes->size());
  return std::get<std::filesystem::path>(model);
}

}  // namespace cleave::python
