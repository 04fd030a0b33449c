#pragma once

#include <optional>
#include <string>

#include "cleave/verify.h"
#include "verify/values.h"

namespace cleave::verification {

struct Difference {
  std::string what;
  bool is_in_floats = false;  ///< Whether a tolerance could excuse it.
};

/// The first place where the two values of an output differ.
std::optional<Difference> compare(const std::string& name, const Datum& first, const Datum& second,
                                  const VerifyOptions& options);

}  // namespace cleave::verification
