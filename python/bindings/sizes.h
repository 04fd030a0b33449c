#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arrays.h"
#include "cleave/rules.h"

namespace cleave::python {

/// The `sizes` or `split` argument: None, an integer, or a sequence or tensor of integers.
class Sizes {
 public:
  explicit Sizes(nb::handle value);

  /// Borrows from this object.
  std::optional<SplitArgument> argument() const;

 private:
  bool read_integers(nb::handle value);

  std::vector<int64_t> values_;
  std::optional<size_t> rank_;
};

}  // namespace cleave::python
