#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cleave/verify.h"
#include "verify/formula.h"
#include "verify/values.h"

namespace cleave::verification {

using Extents = std::vector<int64_t>;

/// What --dim, --shape and --value fix. A key is an input's name, or NAME.0 for a list's element.
struct Pins {
  /// Refuses options that do not fit the model's inputs or each other.
  Pins(const VerifyOptions& options, std::vector<Port> inputs);

  /// Adds the pinned values that a set of inputs lacks, and refuses it if it contradicts a pin.
  void apply(Values& given) const;

  Sizes dims;
  std::map<std::string, Extents> shapes;  ///< Also those of the values.
  std::map<std::string, Array> values;

 private:
  const Port& port_for(const std::string& key, std::string_view flag) const;
  /// The extent that the declaration or --dim gives an axis.
  std::optional<int64_t> known_extent(const StoredDim& dim, bool is_enforced) const;
  void check_shape(const std::string& key, const Port& port, const Extents& shape,
                   bool checks_declared) const;
  Extents shape_for(const std::string& name, const Port& port, const Array& numbers) const;

  std::vector<Port> inputs_;
};

/// For "images.3", 3.
std::optional<size_t> element_index(const std::string& key, const std::string& list);

}  // namespace cleave::verification
