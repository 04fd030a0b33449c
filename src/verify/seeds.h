#pragma once

#include <span>
#include <string>

#include "verify/values.h"

namespace cleave::verification {

bool has_random_operators(const Model& model);

/// Gives each random operator that has no seed one of its own, which its counterpart in the other
/// model shares. An engine would seed it by its place in the graph, which lowering changes.
void seed_alike(std::string& first_model, std::span<std::string> second_parts);

}  // namespace cleave::verification
