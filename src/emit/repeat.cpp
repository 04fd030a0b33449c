#include "emit/repeat.h"

#include "emit/ops.h"

namespace cleave::emit {

Repeat::Repeat(Builder& outer) : loop_(outer) {
  for (const ElementType type : {ElementType::kInt64, ElementType::kBool}) {
    Value* value = body().new_value(type == ElementType::kBool ? "condition" : "counter");
    body().describe(value, {type, Shape{}, {}, 0, loop_.level()});
    body().graph().inputs.push_back({value});
  }
}

Value* Repeat::carry(Value* initial, const Variation& variation,
                     const LoopBuilder::Original& declared) {
  const size_t index = loop_.carry(initial, variation, declared);
  indices_[loop_.input(index)] = index;
  return loop_.input(index);
}

Value* Repeat::set_next(const Value* input, Value* next) {
  Variation settled;
  loop_.set_next(indices_.at(input), next, settled);
  return loop_.result(indices_.at(input));
}

Node& Repeat::finish(Value* repeats) {
  Builder& outer = loop_.outer();
  Graph& graph = body().graph();
  graph.outputs.push_back({body().add_output(repeats)});
  graph.name = graph.role = "body";
  Node head = outer.new_node("Loop", {nullptr, truth_constant(outer, true)});
  head.attributes.push_back(&outer.workspace().model.attributes.emplace_back(
      Attribute{.name = graph.role, .kind = Attribute::Kind::kGraph, .graphs = {&graph}}));
  return loop_.finish(std::move(head), outer.dims().add(outer.dims().extent(outer.depth()), 1));
}

}  // namespace cleave::emit
