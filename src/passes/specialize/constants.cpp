// For a target that cannot follow arithmetic on shapes, a known result becomes a constant.
#include "passes/specialize/specialize.h"

namespace cleave::specialize {

Outcome fold_constant(Walk& walk, Builder& b, const Node& node) {
  if (b.target().shape_arithmetic || !node.is_standard() || node.op == "Identity" ||
      node.outputs.size() != 1 || !node.outputs[0] || !node.subgraphs().empty()) {
    return Outcome::declined();
  }
  Replacements copy = walk.copy_node(b, node);
  Value* constant = b.facts(copy[0].tensor).constant ? nullptr : b.fold(copy[0].tensor);
  return constant ? Outcome::replaced({constant}) : Outcome::kept(std::move(copy));
}

}  // namespace cleave::specialize
