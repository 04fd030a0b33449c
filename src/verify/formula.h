#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cleave::verification {

/// Extents by the name of their dimension.
using Sizes = std::map<std::string, int64_t>;

/// The value of a dimension that an exporter has named by its formula, such as "past + seq" or
/// "2*(n//4)". Nothing for a plain name, or if the formula has a name that is not among the sizes.
std::optional<int64_t> evaluate_formula(std::string_view name, const Sizes& sizes);

}  // namespace cleave::verification
