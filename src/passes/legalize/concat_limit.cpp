// A Concat with too many inputs becomes a tree of narrower ones.
#include <algorithm>

#include "emit/ops.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool is_too_wide(Workspace& workspace, const Node& node) {
  return node.inputs.size() > workspace.target.max_concat_inputs;
}

Edited as_tree(Builder& b, Node& node) {
  if (node.outputs.size() != 1 || std::ranges::count(node.inputs, nullptr) > 0) return std::nullopt;
  const size_t most = b.target().max_concat_inputs;
  std::vector<Value*> parts = node.inputs;
  while (parts.size() > 1) {
    std::vector<Value*> groups;
    for (std::span<Value*> rest = parts; !rest.empty();) {
      const std::span<Value*> group = rest.first(std::min(most, rest.size()));
      groups.push_back(concat(b, {group.begin(), group.end()}, node.integer("axis").value_or(0)));
      rest = rest.subspan(group.size());
    }
    parts = std::move(groups);
  }
  return parts;
}

}  // namespace

std::optional<Limit> concat_limit(const Target& target) {
  if (target.max_concat_inputs == Target::kNoLimit) return std::nullopt;
  return Limit{"Concat",
               is_too_wide,
               {as_tree},
               {"target.concat", "this Concat", "it has too many inputs, and is ill-formed",
                "export the model again"}};
}

}  // namespace cleave::legalize
