// What `cleave verify` shares with `cleave lower --verify`.
#pragma once

#include <vector>

#include "cleave/verify.h"
#include "command.h"

namespace cleave::cli {

std::vector<CLI::Option*> add_verify_options(CLI::App& command, VerifyOptions& options);
void show_verification(int64_t done, int64_t total);

}  // namespace cleave::cli
