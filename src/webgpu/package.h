// A planned split as files that another engine can run. docs/webgpu.md gives their format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cleave/element_type.h"
#include "cleave/webgpu_program.h"

namespace cleave::webgpu {

struct PackageRequest {
  std::string op;  ///< The ONNX name, such as "Split".
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> shape;
  Cut cut;
  Limits limits{};
  bool separate_outputs = false;  ///< Gives each piece a buffer of its own.
};

/// Contents by file name.
using Package = std::map<std::string, std::string>;

Result<Package> make_package(const PackageRequest& request);

}  // namespace cleave::webgpu
