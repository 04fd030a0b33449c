#include "facts/split_node.h"

namespace cleave::facts {

SplitNode::SplitNode(const Node& node, int64_t opset, Inference& inference)
    : node_(node), opset_(opset) {
  if (const Attribute* attribute = node.find("split")) {
    argument_ = {.is_attribute = true};
    sizes_ = attribute->integers;
  } else if (const Value* input = node.input(1)) {
    // What is not known is taken to be right.
    const Facts& facts = inference[input];
    argument_ = {.rank = facts.rank().value_or(1),
                 .type = facts.type == ElementType::kUndefined ? ElementType::kInt64 : facts.type};
    sizes_ = inference.integers(input);
  }
}

std::optional<SplitArgument> SplitNode::argument() const {
  std::optional<SplitArgument> argument = argument_;
  if (sizes_) argument->values = *sizes_;
  return argument;
}

Split SplitNode::as_split() const {
  return {node_.integer("axis").value_or(0), argument(), node_.integer("num_outputs"),
          static_cast<int64_t>(node_.outputs.size()), opset_};
}

SplitToSequence SplitNode::as_split_to_sequence() const {
  return {node_.integer("axis").value_or(0), argument(), node_.integer("keepdims") != 0, opset_};
}

}  // namespace cleave::facts
