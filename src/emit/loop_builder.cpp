#include "emit/loop_builder.h"

#include <algorithm>

#include "emit/ops.h"

namespace cleave::emit {

bool may_be_empty_scan(Inference& facts, const Node& node, size_t output) {
  if (!node.is("Loop") || output + 2 < node.inputs.size() || output >= node.outputs.size())
    return false;
  const Facts& scanned = facts[node.outputs[output]];
  return scanned.rank() < 1 || !facts.dims().is_positive(scanned.shape->front());
}

Value* LoopBuilder::result_for(const Original& original) {
  if (original.result) return original.result;
  Value* result = outer_.new_value("Loop");
  result->is_droppable = !original.output_type;
  return result;
}

size_t LoopBuilder::carry(Value* initial, const Variation& variation, const Original& original) {
  Original ports = original;
  if (!ports.input) ports.input = body_.new_value("carried");
  ports.result = result_for(original);

  const Facts& first = outer_.facts(initial);
  Facts facts{.type = first.type, .shape_level = level(), .content_level = level()};
  if (!variation.in_rank) facts.shape = first.shape;
  for (size_t i = 0; i < facts.rank(); ++i) {
    if (variation.varies_on(i)) (*facts.shape)[i] = body_.dims().extent(level());
  }
  body_.describe(ports.input, std::move(facts));
  carried_.push_back({ports, initial});
  return carried_.size() - 1;
}

bool LoopBuilder::set_next(size_t carried, Value* next, Variation& variation) {
  carried_[carried].next = next;
  const std::optional<Shape>& assumed = body_.facts(input(carried)).shape;
  const Facts& actual = body_.facts(next);
  // A shape that is known though nothing was guessed holds by how the value is made.
  if (!assumed || variation.in_rank) return true;
  if (actual.rank() != assumed->size()) {
    variation.in_rank = true;
    return false;
  }
  bool holds = true;
  variation.on_axis.resize(std::max(variation.on_axis.size(), assumed->size()));
  for (size_t i = 0; i < assumed->size(); ++i) {
    if (variation.varies_on(i) || (*assumed)[i] == (*actual.shape)[i]) continue;
    variation.on_axis[i] = true;
    holds = false;
  }
  return holds;
}

Value* LoopBuilder::scan(Value* value, const std::optional<Shape>& shape,
                         const Original& original) {
  Original ports = original;
  ports.result = result_for(original);
  scanned_.push_back({ports, value, shape});
  return ports.result;
}

void LoopBuilder::add_output(Value* value, const Declaration* original) {
  value = body_.add_output(value);
  body_.graph().outputs.push_back({value, original});
}

/// After no trips, onnxruntime gives 0 for each extent that the body does not declare as a number.
Facts LoopBuilder::stacked_facts(const Scanned& scanned, Dim trips) {
  Dims& dims = body_.dims();
  const Facts& one = body_.facts(scanned.value);
  Facts claimed = one;
  if (scanned.shape) claimed.shape = scanned.shape;
  Facts facts = body_.facts().after_loop(claimed, level());
  facts.shape_level = std::max(facts.shape_level, dims.level(trips));
  if (!facts.shape) return facts;
  if (!dims.is_positive(trips)) {
    const Declaration* declared = scanned.ports.output_type;
    if (declared && (!declared->type.shape || declared->type.shape->size() != facts.rank())) {
      facts.shape.reset();
    }
    for (size_t i = 0; facts.shape && i < facts.shape->size(); ++i) {
      Dim& dim = (*facts.shape)[i];
      const bool is_declared = !declared || (*declared->type.shape)[i].value == dim.constant();
      if (is_declared && one.rank() == facts.rank() && (*one.shape)[i].constant()) continue;
      dim = dims.extent(std::max(dims.level(dim), dims.level(trips)), dim);
    }
  }
  if (facts.shape) facts.shape->insert(facts.shape->begin(), trips);
  return facts;
}

Node& LoopBuilder::finish(Node head, Dim trips) {
  const bool surely_runs = outer_.dims().is_positive(trips);
  for (const auto& [ports, initial, next] : carried_) {
    head.inputs.push_back(initial);
    head.outputs.push_back(ports.result);
    body_.graph().inputs.push_back({ports.input, ports.input_type});
    add_output(next, ports.output_type);
  }
  for (const Scanned& scanned : scanned_) {
    head.outputs.push_back(scanned.ports.result);
    add_output(scanned.value, scanned.ports.output_type);
  }
  Node& loop = outer_.append(std::move(head));
  for (const Carried& carried : carried_) {
    const Facts& last = body_.facts(surely_runs ? carried.next : carried.ports.input);
    outer_.describe(carried.ports.result, body_.facts().after_loop(last, level()));
  }
  for (const Scanned& scanned : scanned_)
    outer_.describe(scanned.ports.result, stacked_facts(scanned, trips));
  return loop;
}

}  // namespace cleave::emit
