// Faults of single engines, as opposed to what they lack by design. Each is a word among the gaps
// of a repertoire, which `make survey` finds with a model of bench/compat/forms.py.
#pragma once

#include <functional>
#include <vector>

#include "passes/legalize/legality.h"

namespace cleave::legalize {

struct Fault {
  std::string_view gap;
  std::string_view op;  ///< A standard operator, or empty for any.
  std::function<bool(Workspace&, const Node&)> is_met_by;
  /// Gives the same bits in a form that the engine gets right. Null if there is none.
  Edited (*detour)(Builder&, Node&);
  std::string_view what;  ///< Continues "the target cannot run".
};

std::vector<Fault> optimiser_faults();
std::vector<Fault> kernel_faults();
std::vector<Fault> output_faults();
std::vector<Fault> open_shape_faults();

/// A limit for each fault that the target has.
std::vector<Limit> fault_limits(const Target& target);

/// The one node that reads the one output of this node, which may be null.
const Node* only_reader(const Node* node);
/// If the node is the Erf of a GELU, the Mul that reads 1 + Erf(x / sqrt(2)).
const Node* gelu_product(const Node& erf);
/// Whether the node gives its first input unchanged, so that optimisers remove it.
bool is_copy(Workspace& workspace, const Node& node);
/// The value before any such nodes.
const Value* before_copies(Workspace& workspace, const Value* value);
/// Nothing unless each is a constant, and none is a 0 that Reshape would misread.
std::optional<std::vector<int64_t>> positive_extents(Workspace& workspace, const Value* tensor);
/// The same as a constant, or null.
Value* reshape_target(Builder& b, const Value* tensor);
/// Makes a subgraph return an Identity in place of each of its own inputs.
void copy_passed_on(Builder& body);
/// Makes the condition that a Loop's body receives a constant of the body, since a trip only runs
/// if it is true. The caller replaces or removes the port.
void make_condition_constant(Builder& body);
/// A copy that optimisers do not see through, and whether the opset has one for the tensor's type.
bool has_opaque_copy(Builder& b, const Value* tensor);
Value* opaque_copy(Builder& b, Value* tensor);

}  // namespace cleave::legalize
