// The nodes that make, read or pass on a sequence.
#include <fmt/format.h>

#include "lower/cut.h"
#include "lower/list_ops.h"
#include "lower/lowering.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

[[noreturn]] void refuse(const Node& node, const std::string& problem, std::string why) {
  throw Refusal({"model.bad-node", fmt::format("{} {}", node.op, problem), std::move(why),
                 "export the model again"});
}

class SequenceNode {
 public:
  SequenceNode(Lowering& lowering, Builder& b, const Node& node)
      : lowering_(lowering), b_(b), node_(node) {}

  Binding make() {
    if (node_.op == "SplitToSequence") return split();
    if (node_.op == "SequenceEmpty") {
      return Sequence{
          slots_of(b_, {}, static_cast<ElementType>(node_.integer("dtype").value_or(1)))};
    }
    if (node_.op == "Optional") {
      return Sequence{.back = slots_of(b_, {}, node_.find("type")->type->element),
                      .is_present = truth_constant(b_, false)};
    }
    List list = slots_of(b_, {required(0)});
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      list = insert_element(b_, std::move(list), required(i), nullptr, std::nullopt);
    }
    return Sequence{std::move(list)};
  }

  Binding read(Sequence sequence) {
    const std::string& op = node_.op;
    if (op == "SequenceLength") return as_scalar(b_, length_of(b_, sequence));
    if (op == "SequenceAt") return at(sequence);
    if (op == "SequenceErase") return erase_element(b_, std::move(sequence), single(optional(1)));
    if (op == "SequenceInsert") {
      return insert_element(b_, std::move(sequence), required(1), single(optional(2)),
                            lowering_.demand_on(node_.outputs[0]));
    }
    if (op == "ConcatFromSequence") return concatenate(sequence.whole());
    if (op == "OptionalHasElement") return presence_of(b_, sequence);
    if (op == "OptionalGetElement") sequence.is_present = nullptr;
    return sequence;
  }

 private:
  Value* optional(size_t input) { return lowering_.tensor(node_.input(input), node_); }

  Value* required(size_t input) {
    Value* value = optional(input);
    if (!value) refuse(node_, fmt::format("lacks input {}", input), "the operator needs it");
    return value;
  }

  Value* single(Value* position) {
    const std::optional<int64_t> count =
        b_.dims().product(b_.facts(position).shape.value_or(Shape{})).constant();
    if (count.value_or(1) == 1) return position;
    throw CertainFailure({"sequence.bad-position",
                          fmt::format("the position has {} elements", *count),
                          "a position is one integer", "pass a scalar"});
  }

  Value* at(const Sequence& sequence) {
    Value* position = single(required(1));
    Value* element = element_at(b_, sequence, position);
    if (!sequence.inherited && !b_.facts().integer(position)) {
      report_form(b_, *node_.input(0), sequence.back, form_when_indexed(b_, sequence.back));
    }
    return element;
  }

  Value* concatenate(const List& list) {
    const int64_t new_axis = node_.integer("new_axis").value_or(0);
    if (!node_.find("axis")) refuse(node_, "has no axis", "the operator needs one");
    if (new_axis != 0 && new_axis != 1) {
      refuse(node_, fmt::format("has new_axis={}", new_axis), "only 0 and 1 have a meaning");
    }
    return concat_elements(b_, list, *node_.integer("axis"), new_axis == 1);
  }

  Sequence split() {
    required(0);
    const Node head = lowering_.copy_head(node_);
    return {cut_into_list(b_, head, unbinds(head), node_.outputs[0]->readers.size())};
  }

  /// Whether keepdims=0 drops the axis although `split` is given. The spec says never; onnxruntime
  /// does so for a scalar 1, and PyTorch exports unbind that way.
  bool unbinds(const Node& head) {
    const Value* split = head.input(1);
    if (!split || head.integer("keepdims") != 0) return false;
    const std::optional<size_t> rank = b_.facts(split).rank();
    const Keepdims policy = lowering_.options.keepdims;
    if (rank > 0 || b_.facts().integer(split).value_or(1) != 1 || policy == Keepdims::kSpec)
      return false;
    const bool is_pytorch = b_.workspace().model.producer.starts_with("pytorch");
    if (!rank || (policy == Keepdims::kByProducer && !is_pytorch)) {
      lowering_.kept.keep(
          node_.outputs[0],
          {"stays.keepdims",
           fmt::format("'{}' is cut with keepdims=0 and a 'split' that {} the scalar 1",
                       node_.outputs[0]->name, b_.facts().integer(split) ? "is" : "may be"),
           "the spec then keeps the axis and onnxruntime drops it, and the model does not say "
           "which it means",
           rank ? "choose with --keepdims spec or --keepdims onnxruntime"
                : "choose --keepdims spec, or declare the rank of 'split'"});
    } else if (policy == Keepdims::kByProducer) {
      b_.journal().add_note(
          &node_, {"note.keepdims", "keepdims=0 with a scalar split of 1 drops the axis here",
                   "PyTorch exports unbind that way and onnxruntime runs it so, though the spec "
                   "keeps the axis",
                   "pass --keepdims spec to keep it"});
    }
    // If the node stays, the rest of this walk only looks for others that must.
    return rank.has_value();
  }

  Lowering& lowering_;
  Builder& b_;
  const Node& node_;
};

bool makes_sequence(const Node& node) {
  return node.op == "SplitToSequence" || node.op == "SequenceConstruct" ||
         node.op == "SequenceEmpty" || node.op == "Optional";
}

bool passes_sequence(const Node& node) {
  return node.is("Identity") || node.is("Optional") || node.is("OptionalHasElement") ||
         node.is("OptionalGetElement");
}

/// Deals with a sequence operator whose operand is not a lowered sequence, nor known to stay.
[[noreturn]] void keep_foreign_operand(Lowering& lowering, Builder& b, const Node& node) {
  const Value* operand = lowering.tensor(node.input(0), node);
  if (!operand || !operand->producer || b.facts(operand).type != ElementType::kUndefined) {
    refuse(node, "is not given a sequence", "its first input must be one");
  }
  lowering.kept.keep_for(node.input(0), *operand->producer);
  throw Restart{};
}

void report_staying(Builder& b, const Node& node, Diagnostic reason) {
  reason.what = fmt::format("{} stays, because {}", node.op, reason.what);
  b.journal().add_remaining(&node, std::move(reason));
}

}  // namespace

bool lower_sequence_op(Lowering& lowering, Builder& b, const Node& node) {
  const bool is_dedicated = is_sequence_op(node);
  const bool is_maker = is_dedicated && makes_sequence(node);
  const bool is_lowered = lowering.is_lowered_sequence(node.input(0));
  if (!is_dedicated && !(is_lowered && passes_sequence(node))) {
    for (const Value* output : node.outputs) {
      // An output of the model is reported there.
      const bool is_foreign = output && !node.is_standard() && lowering.kept.is_sequence(output) &&
                              !(b.is_main() && output->is_output);
      if (is_foreign) report_staying(b, node, *lowering.kept.reason(output));
    }
    return false;
  }
  if (node.op != "SequenceMap" && (node.outputs.size() != 1 || !node.outputs[0])) {
    refuse(node, "does not have one named output", "the operator gives exactly one");
  }
  if (is_maker || !is_lowered) {
    const Diagnostic* reason = lowering.kept.reason(is_maker ? node.outputs[0] : node.input(0));
    if (!reason && !is_maker) keep_foreign_operand(lowering, b, node);
    if (reason) {
      if (node.op == "SplitToSequence") check_cut(b, lowering.copy_head(node));
      report_staying(b, node, *reason);
      return false;
    }
  }
  if (node.op == "SequenceMap") return lower_sequence_map(lowering, b, node);

  SequenceNode lowered(lowering, b, node);
  Binding result =
      is_maker ? lowered.make() : lowered.read(std::get<Sequence>(lowering.take(node.input(0))));
  if (Value* const* value = std::get_if<Value*>(&result)) (*value)->is_touched = true;
  b.journal().add_change();
  lowering.bind(b, node.outputs[0], std::move(result));
  return true;
}

}  // namespace cleave::lower
