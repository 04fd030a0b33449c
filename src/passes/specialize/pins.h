#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cleave/lower.h"
#include "graph/inputs.h"

namespace cleave::specialize {

using namespace ir;

using Extents = std::vector<int64_t>;

/// What --dim, --shape and --value fix. A key is an input's name, or NAME.0 for a list's element.
struct Pins {
  /// Refuses options that do not fit the model's inputs or each other.
  Pins(std::map<std::string, int64_t> given_dims, std::map<std::string, Extents> given_shapes,
       const std::map<std::string, InputValue>& given_values, std::vector<Port> inputs);

  /// Refuses a tensor for this key that contradicts a pin.
  void check(const std::string& key, const Array& tensor) const;

  std::map<std::string, int64_t> dims;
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

}  // namespace cleave::specialize
