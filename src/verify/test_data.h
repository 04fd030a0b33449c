#pragma once

#include <filesystem>

#include "verify/values.h"

namespace cleave::verification {

/// Reads input_0.pb, input_1.pb, ... as ONNX's backend tests store them. A value goes to the port
/// that it names, or else to the one in its position. Failures throw a Refusal.
Values read_test_data(const std::filesystem::path& folder, const std::vector<Port>& ports);

}  // namespace cleave::verification
