#pragma once

#include <string_view>

#include "cleave/diagnostic.h"

namespace cleave::onnx {

enum class Damage { kTruncated, kGarbled };

/// Says what bytes that are not a model seem to be instead.
Diagnostic explain_unreadable(std::string_view bytes, Damage damage);

}  // namespace cleave::onnx
