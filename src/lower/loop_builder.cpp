#include "lower/loop_builder.h"

#include <algorithm>

#include "lower/ops.h"

namespace cleave::lower {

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
  for (size_t i = 0; facts.shape && i < std::min(facts.shape->size(), variation.on_axis.size());
       ++i) {
    if (variation.on_axis[i]) (*facts.shape)[i] = body_.dims().extent(level());
  }
  body_.describe(ports.input, std::move(facts));
  carried_.push_back({ports, outer_.for_other_graph(initial)});
  return carried_.size() - 1;
}

bool LoopBuilder::set_next(size_t carried, Value* next, Variation& variation) {
  carried_[carried].next = next;
  const std::optional<Shape>& assumed = body_.facts(input(carried)).shape;
  const Facts& actual = body_.facts(next);
  if (!assumed) return true;
  if (actual.rank() != assumed->size()) {
    variation.in_rank = true;
    return false;
  }
  bool holds = true;
  variation.on_axis.resize(std::max(variation.on_axis.size(), assumed->size()));
  for (size_t i = 0; i < assumed->size(); ++i) {
    if (variation.on_axis[i] || (*assumed)[i] == (*actual.shape)[i]) continue;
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

Value* LoopBuilder::count_trips() {
  Variation none;
  const size_t count = carry(list_constant(outer_, {0}), none, {});
  set_next(count, add(body_, input(count), 1), none);
  return result(count);
}

void LoopBuilder::finish(Node head, Dim trips) {
  const bool surely_runs = outer_.dims().is_positive(trips);
  const auto needs_trimming = [&](const Scanned& scanned) {
    return !outer_.target().zero_trips && !surely_runs && !scanned.ports.output_type;
  };
  Value* trips_made = std::ranges::any_of(scanned_, needs_trimming) ? count_trips() : nullptr;
  for (const auto& [ports, initial, next] : carried_) {
    head.inputs.push_back(initial);
    head.outputs.push_back(ports.result);
    body_.graph().inputs.push_back({ports.input, ports.input_type});
    add_output(next, ports.output_type);
  }
  std::vector<Node> trims;
  for (const Scanned& scanned : scanned_) {
    head.outputs.push_back(needs_trimming(scanned) ? result_for({}) : scanned.ports.result);
    if (needs_trimming(scanned)) {
      trims.push_back(
          outer_.new_node("Slice", {head.outputs.back(), list_constant(outer_, {0}), trips_made}));
      trims.back().outputs = {scanned.ports.result};
    }
    add_output(scanned.value, scanned.ports.output_type);
  }
  const Node& loop = outer_.append(std::move(head));
  if (!surely_runs) outer_.workspace().loops_without_trips.insert(&loop);
  for (Node& trim : trims) outer_.append(std::move(trim));
  for (const Carried& carried : carried_) {
    const Facts& last = body_.facts(surely_runs ? carried.next : carried.ports.input);
    outer_.describe(carried.ports.result, body_.facts().after_loop(last, level()));
  }
  for (const Scanned& scanned : scanned_)
    outer_.describe(scanned.ports.result, stacked_facts(scanned, trips));
}

}  // namespace cleave::lower
