// onnxruntime lets Range take lists of one, but only while it cannot see that they are.
#include <algorithm>

#include "emit/ops.h"
#include "passes/legalize/legalize.h"

namespace cleave::legalize {

Outcome repair_range(Walk& walk, Builder& b, const Node& node) {
  std::vector<Value*> bounds = walk.copy_head(node).inputs;
  const auto is_list = [&](const Value* bound) { return b.facts(bound).shape == Shape{1}; };
  if (!walk.follows_rewrite(node) || std::ranges::none_of(bounds, is_list))
    return Outcome::declined();
  for (Value*& bound : bounds) {
    if (is_list(bound)) bound = as_scalar(b, bound);
  }
  return Outcome::replaced({b.op("Range", std::move(bounds))});
}

}  // namespace cleave::legalize
