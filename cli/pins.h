// The options that say something about a model's inputs, as NAME=... . Each may be repeated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cleave/verify.h"
#include "command.h"

namespace cleave::cli {

/// NAME=N.
CLI::Option* add_assignments(CLI::App& command, const std::string& flag,
                             std::map<std::string, int64_t>& numbers, const std::string& help);
/// --shape NAME=1,3,224,224, or NAME= for a scalar.
CLI::Option* add_shapes(CLI::App& command, std::map<std::string, std::vector<int64_t>>& shapes);
/// --value NAME=16000, with numbers in row-major order, or NAME=FILE.npy.
CLI::Option* add_values(CLI::App& command, std::map<std::string, InputValue>& values);

}  // namespace cleave::cli
