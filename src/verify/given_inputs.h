#pragma once

#include <filesystem>

#include "verify/values.h"

namespace cleave::verification {

/// One trial for an .npz file or a folder of .pb files, and one for each test_data_set_* in a
/// folder. Refuses values that do not fit the graph's inputs.
std::vector<Trial> given_trials(const std::filesystem::path& path, const Graph& graph);

}  // namespace cleave::verification
