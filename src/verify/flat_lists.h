// Lists as --flatten-io spells them: NAME.0, NAME.1, ... or NAME.data and NAME.shapes.
#pragma once

#include <optional>

#include "verify/values.h"

namespace cleave::verification {

/// The list's length, if the ports give each of its elements a name.
std::optional<size_t> pinned_length(const std::vector<Port>& ports, const std::string& name);

/// The values as a model with these inputs takes them.
Values flatten(Values values, const std::vector<Port>& ports);

/// Moves the value of this name out, putting it together if it is there in parts.
std::optional<Datum> take_whole(Values& values, const std::string& name);

}  // namespace cleave::verification
