// What goes into a model and comes out of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cleave/engine.h"
#include "graph/model.h"

namespace cleave::verification {

using namespace ir;

/// How many bytes `count` elements take. Types narrower than a byte are packed.
size_t packed_size(ElementType type, size_t count);

/// Makes one set of inputs, the same each time. Sets are made again, not kept, as they may be
/// large.
using Trial = std::function<Values()>;

/// "float32 [2, 3]", "a list of 4" or "nothing".
std::string describe(const Datum& datum);
/// "x [2, 3], n [] = 5": enough to tell one set of inputs from another.
std::string describe(const Values& values);

/// A dimension's own name, or else its place: "x[1]".
std::string dimension_name(const std::string& input, size_t axis, const StoredDim& dim = {});

/// The inputs that a caller can give. Before IR 4, those with a default are constants.
std::vector<Port> feedable_inputs(const Model& model);
/// The port of this name, or null.
const Port* find_port(const std::vector<Port>& ports, std::string_view name);
std::vector<std::string> names_of(const std::vector<Port>& ports);
/// The inputs that have no default.
std::vector<Port> required_inputs(const Graph& graph);

}  // namespace cleave::verification
