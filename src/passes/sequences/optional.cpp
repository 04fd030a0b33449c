#include "passes/sequences/optional.h"

#include <fmt/format.h>

#include <algorithm>

#include "emit/ops.h"
#include "emit/types.h"
#include "passes/control/control.h"
#include "passes/control/speculation.h"
#include "passes/sequences/sequences.h"
#include "rewrite/ports.h"

namespace cleave::sequences {
namespace {

bool is_optional_tensor(const StoredType& type) {
  return type.is_optional && !type.is_sequence && type.content == StoredType::Content::kTensor &&
         type.element != ElementType::kUndefined;
}

Diagnostic optional_port_reason(const std::string& name) {
  return {"stays.interface", fmt::format("the input or output '{}' is optional", name),
          "lowering it would change how the model is called",
          "pass --flatten-io to replace it with a tensor and a bool"};
}

const OptionalTensor* optional_in(const Replacement& replacement) {
  return dynamic_cast<const OptionalTensor*>(replacement.compound.get());
}

/// Its tensor or else zeros, as much like `peer`, or like the declared type, as can be told.
Value* tensor_or_filler(Builder& b, const OptionalTensor& optional, const Value* peer = nullptr) {
  if (optional.tensor) return optional.tensor;
  const StoredType type = peer ? type_from_facts(b.facts(), peer, false) : optional.type;
  std::vector<int64_t> extents;
  for (const StoredDim& dim : type.shape.value_or(std::vector<StoredDim>(1))) {
    extents.push_back(std::max<int64_t>(dim.value.value_or(0), 0));
  }
  const ElementType element = optional.type.element;
  return extents.empty() ? b.constant(element, {}) : zeros(b, element, list_constant(b, extents));
}

class CarriedOptional final : public Carried {
 public:
  CarriedOptional(LoopBuilder& loop, Variation& variation, const OptionalTensor& initial)
      : loop_(loop),
        variation_(variation),
        tensor_(loop.carry(tensor_or_filler(loop.outer(), initial), variation, {})),
        presence_(loop.carry(initial.is_present, {}, {})) {}

  Replacement input() const override {
    return wrap_optional({loop_.input(tensor_), loop_.input(presence_)});
  }
  bool reaches_result() const override { return false; }
  bool sufficed() override { return true; }
  bool set_next(const Replacement& next) override {
    const OptionalTensor& optional = *optional_in(next);
    Variation none;
    loop_.set_next(presence_, optional.is_present, none);
    return loop_.set_next(tensor_, optional.tensor ? optional.tensor : loop_.input(tensor_),
                          variation_);
  }
  void give_up(bool and_ranks) override { variation_ = {variation_.in_rank || and_ranks, true}; }
  void close() override {}
  Replacement result() override {
    return wrap_optional({loop_.result(tensor_), loop_.result(presence_)});
  }

 private:
  LoopBuilder& loop_;
  Variation& variation_;
  size_t tensor_;
  size_t presence_;
};

Outcome make_optional(Walk& walk, Builder& b, const Node& node) {
  if (node.input(0)) {
    Value* tensor = walk.lookup(node.input(0)).tensor;
    if (!tensor || walk.state<State>().kept().is_sequence(node.input(0)))
      return Outcome::declined();
    if (b.facts(tensor).type == ElementType::kUndefined) return Outcome::declined();
    return Outcome::replaced({wrap_optional({tensor, truth_constant(b, true)})});
  }
  const Attribute* type = node.find("type");
  if (!type || !type->type || !type->type->is_tensor()) return Outcome::declined();
  return Outcome::replaced({wrap_optional({nullptr, truth_constant(b, false), *type->type})});
}

}  // namespace

Replacement wrap_optional(OptionalTensor optional) {
  return Replacement(std::make_shared<OptionalTensor>(std::move(optional)));
}

void OptionalTensor::on_misuse(Walk& walk, const Value& original, const Node& reader) const {
  walk.state<Optionals>().keep(
      walk,
      {"stays.optional", fmt::format("{} needs '{}' as an optional", reader.op, original.name),
       "Cleave does not know that operator, or it mixes the value with others that stay",
       "export the model with a tensor in its place"});
}

Replacement OptionalTensor::fail_if(Builder& b, Value* must_be_false) const {
  return wrap_optional({tensor ? emit::fail_if(b, must_be_false, tensor) : nullptr,
                        emit::fail_if(b, must_be_false, is_present), type});
}

std::function<Replacement()> OptionalTensor::merge(Walk&, IfBuilder& branches,
                                                   const Compound& otherwise, const Value*) const {
  const auto& other = dynamic_cast<const OptionalTensor&>(otherwise);
  OptionalTensor merged(nullptr, branches.choose(is_present, other.is_present), type);
  if (tensor || other.tensor) {
    Value* if_true = tensor_or_filler(branches.enter(0), *this, other.tensor);
    merged.tensor = branches.choose(if_true, tensor_or_filler(branches.enter(1), other, tensor));
  }
  return [merged] { return wrap_optional(merged); };
}

Replacement OptionalTensor::pick(Walk&, Builder& b, std::span<const Compound* const> candidates,
                                 Value* index, const Value& result) const {
  std::vector<Value*> tensors;
  std::vector<Value*> presences;
  Value* any = nullptr;
  for (const Compound* candidate : candidates) {
    const auto& optional = dynamic_cast<const OptionalTensor&>(*candidate);
    tensors.push_back(optional.tensor);
    presences.push_back(optional.is_present);
    if (optional.tensor) any = optional.tensor;
  }
  std::ranges::replace(tensors, static_cast<Value*>(nullptr), any);
  Value* picked = any ? control::pick(b, tensors, index, result) : nullptr;
  return wrap_optional({picked, control::pick(b, presences, index, result), type});
}

std::unique_ptr<Carried> OptionalTensor::carry(Walk&, LoopBuilder& loop, std::any& guess,
                                               const Value*, const Value&) const {
  if (!guess.has_value()) guess = Variation{};
  return std::make_unique<CarriedOptional>(loop, std::any_cast<Variation&>(guess), *this);
}

void OptionalTensor::give_out(Walk& walk, Ports& ports, const Port& port) const {
  const std::string& name = port.value->name;
  if (!walk.options().flatten_io) {
    return walk.state<Optionals>().keep(walk, optional_port_reason(name));
  }
  const StoredType& declared = port.declaration->type;
  Value* value = tensor_or_filler(ports.builder(), *this);
  ports.add_output(value, name, port, declared.is_sequence ? StoredType{} : declared);
  if (declared.is_optional) ports.add_output(is_present, name + ".present", port, {});
}

void Optionals::begin(Walk& walk) {
  Workspace& workspace = walk.workspace();
  const bool flattens = walk.options().flatten_io;
  are_resolved_ = flattens || control::needs_fixed_structure(workspace.target) ||
                  !workspace.target.repertoire.has_operator("OptionalHasElement");
  if (!are_resolved_) return;
  const Graph& main = *workspace.model.graph;
  for (const std::vector<Port>* ports : {&main.inputs, &main.outputs}) {
    for (const auto& [value, declaration] : *ports) {
      if (flattens || !is_optional_tensor(declaration->type)) continue;
      workspace.journal.add_remaining(nullptr, optional_port_reason(value->name));
      are_resolved_ = false;
    }
  }
  if (reason_) workspace.journal.add_remaining(nullptr, *reason_);
  are_resolved_ &= !reason_;
}

std::optional<Replacement> Optionals::take_in(Walk&, Ports& ports, const Port& port) {
  StoredType type = port.declaration->type;
  if (!are_resolved_ || !is_optional_tensor(type)) return std::nullopt;
  type.is_optional = false;
  Model& model = ports.builder().workspace().model;
  const std::string& name = port.value->name;
  Value* tensor = ports.add_input(name, add_declaration(model, type, port.declaration));
  const StoredType flag{.element = ElementType::kBool, .shape = std::vector<StoredDim>{}};
  return wrap_optional(
      {tensor, ports.add_input(name + ".present", add_declaration(model, flag, nullptr))});
}

void Optionals::keep(Walk& walk, Diagnostic reason) {
  if (!reason_) reason_ = std::move(reason);
  walk.repeat();
}

Outcome rewrite_optional(Walk& walk, Builder& b, const Node& node) {
  const Replacement& operand = walk.lookup(node.input(0));
  const OptionalTensor* optional = optional_in(operand);
  if (node.op == "Identity") return optional ? Outcome::replaced({operand}) : Outcome::declined();
  if (!walk.state<Optionals>().are_resolved()) return Outcome::declined();
  if (node.op == "Optional") return make_optional(walk, b, node);
  // From opset 18 these also take a plain tensor, or nothing. Only a tensor has a known shape.
  if (!optional && node.input(0) && !b.facts(operand.tensor).shape) return Outcome::declined();
  Value* tensor = optional ? optional->tensor : operand.tensor;
  if (node.op == "OptionalHasElement") {
    return Outcome::replaced(
        {optional ? optional->is_present : truth_constant(b, tensor != nullptr)});
  }
  if (tensor) return Outcome::replaced({tensor});
  throw CertainFailure({"model.absent-optional", "the element of an empty optional is asked for",
                        "the node fails in every run", "test it with OptionalHasElement first"});
}

}  // namespace cleave::sequences
