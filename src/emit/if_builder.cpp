#include "emit/if_builder.h"

namespace cleave::emit {

void IfBuilder::add_output(Value* output, Both<Value*> results,
                           Both<const Declaration*> declarations) {
  outputs_.push_back(output);
  for (const size_t side : {0, 1}) {
    Builder& branch = branches_[side];
    branch.graph().outputs.push_back({branch.add_output(results[side]), declarations[side]});
  }
}

Value* IfBuilder::choose(Value* if_true, Value* if_false) {
  if (if_true == if_false) return if_true;
  Value* output = outer_.new_value("If");
  output->is_droppable = true;
  add_output(output, {if_true, if_false}, {});
  return output;
}

void IfBuilder::finish(Node head) {
  const std::optional<int64_t> known = outer_.facts().integer(head.input(0));
  const Level choice = outer_.facts(head.input(0)).content_level;
  head.outputs = outputs_;
  outer_.append(std::move(head));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i]) continue;
    const Facts& if_true = outer_.facts(branches_[0].graph().outputs[i].value);
    const Facts& if_false = outer_.facts(branches_[1].graph().outputs[i].value);
    outer_.describe(outputs_[i], outer_.facts().either(known == 0 ? if_false : if_true,
                                                       known == 1 ? if_true : if_false, choice));
  }
}

}  // namespace cleave::emit
