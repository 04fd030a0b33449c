#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cleave {

/// Advice for someone who typed a name that is not among the choices: the closest, or the list.
std::string suggest(std::string_view typed, const std::set<std::string>& choices);

}  // namespace cleave
