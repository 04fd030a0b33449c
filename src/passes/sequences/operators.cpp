// The nodes that make, read or pass on a sequence.
#include <fmt/format.h>

#include "emit/ops.h"
#include "passes/sequences/forms/list_ops.h"
#include "passes/sequences/sequences.h"
#include "passes/sequences/split_to_sequence.h"

namespace cleave::sequences {
namespace {

[[noreturn]] void refuse(const Node& node, const std::string& problem, std::string why) {
  refuse_node(fmt::format("{} {}", node.op, problem), std::move(why));
}

class SequenceNode {
 public:
  SequenceNode(Walk& walk, Builder& b, const Node& node) : walk_(walk), b_(b), node_(node) {}

  ListValue make() {
    if (node_.op == "SplitToSequence") return split();
    if (node_.op == "SequenceEmpty") {
      return ListValue{
          slots_of(b_, {}, static_cast<ElementType>(node_.integer("dtype").value_or(1)))};
    }
    if (node_.op == "Optional") {
      return ListValue{.list = slots_of(b_, {}, node_.find("type")->type->element),
                       .is_present = truth_constant(b_, false)};
    }
    List list = slots_of(b_, {required(0)});
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      list = insert_element(b_, std::move(list), required(i), nullptr, std::nullopt);
    }
    return ListValue{std::move(list)};
  }

  Replacement read(ListValue sequence) {
    const std::string& op = node_.op;
    if (op == "SequenceLength") return as_scalar(b_, length_of(b_, sequence));
    if (op == "SequenceAt") return at(sequence);
    if (op == "SequenceErase")
      return wrap(erase_element(b_, std::move(sequence), single(optional(1))));
    if (op == "SequenceInsert") {
      return wrap(insert_element(b_, std::move(sequence), required(1), single(optional(2)),
                                 walk_.state<State>().demand_on(node_.outputs[0])));
    }
    if (op == "ConcatFromSequence") return concatenate(sequence.whole(b_));
    if (op == "OptionalHasElement") return presence_of(b_, sequence);
    if (op == "OptionalGetElement") sequence.is_present = nullptr;
    return wrap(std::move(sequence));
  }

 private:
  Value* optional(size_t input) { return walk_.tensor(node_.input(input), node_); }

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

  Value* at(const ListValue& sequence) {
    Value* position = single(required(1));
    Value* element = element_at(b_, sequence, position);
    if (!sequence.inherited && !b_.facts().integer(position)) {
      report_form(b_, *node_.input(0), sequence.list, form_when_indexed(b_, sequence.list));
    }
    return element;
  }

  Value* concatenate(const List& list) {
    const int64_t new_axis = node_.integer("new_axis").value_or(0);
    if (!node_.find("axis")) refuse(node_, "has no axis", "the operator needs one");
    if (new_axis != 0 && new_axis != 1) {
      refuse(node_, fmt::format("has new_axis={}", new_axis), "only 0 and 1 have a meaning");
    }
    if (known_length(b_, list) == 0) blame_failed_filling();
    return concat_elements(b_, list, *node_.integer("axis"), new_axis == 1);
  }

  /// A list may be empty only because the loop or branch that fills it was found to fail.
  void blame_failed_filling() const {
    const std::vector<Diagnostic> notes = b_.journal().to_report().notes;
    for (const Value* list = node_.input(0); list && list->producer;
         list = list->producer->input(0)) {
      const std::string path = path_of(*list->producer);
      for (const Diagnostic& note : notes) {
        if (note.node != path || !note.code.starts_with("note.failing-")) continue;
        throw CertainFailure(
            {"sequence.concat-of-nothing",
             fmt::format("the {} that fills '{}' fails: {}", list->producer->op, list->name,
                         note.why),
             "the runs that avoid this failure concatenate an empty sequence, which fails too",
             note.how, "", path});
      }
    }
  }

  ListValue split() {
    required(0);
    const Node head = walk_.copy_head(node_);
    return {cut_into_list(b_, head, unbinds(head), node_.outputs[0]->readers.size())};
  }

  /// Whether keepdims=0 drops the axis although `split` is given. The spec says never; onnxruntime
  /// does so for a scalar 1, and PyTorch exports unbind that way.
  bool unbinds(const Node& head) {
    const Value* split = head.input(1);
    if (!split || head.integer("keepdims") != 0) return false;
    const std::optional<size_t> rank = b_.facts(split).rank();
    const Keepdims policy = walk_.options().keepdims;
    if (rank > 0 || b_.facts().integer(split).value_or(1) != 1 || policy == Keepdims::kSpec)
      return false;
    const bool is_pytorch = b_.workspace().model.producer.starts_with("pytorch");
    if (!rank || (policy == Keepdims::kByProducer && !is_pytorch)) {
      walk_.state<State>().keep(
          walk_, node_.outputs[0],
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
    return rank.has_value();
  }

  Walk& walk_;
  Builder& b_;
  const Node& node_;
};

void require_one_output(const Node& node) {
  if (node.outputs.size() == 1 && node.outputs[0]) return;
  refuse(node, "does not have one named output", "the operator gives exactly one");
}

Outcome staying(const Node& node, Diagnostic reason) {
  reason.what = fmt::format("{} stays, because {}", node.op, reason.what);
  return Outcome::declined(std::move(reason));
}

}  // namespace

Outcome rewrite_maker(Walk& walk, Builder& b, const Node& node) {
  if (!makes_sequence(node)) return Outcome::declined();
  require_one_output(node);
  const KeptSequences& kept = walk.state<State>().kept();
  if (!kept.reason(node.outputs[0])) {
    // Making it may show that it has to stay.
    ListValue made = SequenceNode(walk, b, node).make();
    if (!kept.reason(node.outputs[0])) return Outcome::replaced({wrap(std::move(made))});
  }
  if (node.op == "SplitToSequence") check_cut(b, walk.copy_head(node));
  return staying(node, *kept.reason(node.outputs[0]));
}

Outcome rewrite_reader(Walk& walk, Builder& b, const Node& node) {
  const bool is_lowered = list_in(walk.lookup(node.input(0))) != nullptr;
  if (!is_lowered && (!is_sequence_op(node) || makes_sequence(node))) return Outcome::declined();
  require_one_output(node);
  if (!is_lowered) return decline_reader(walk, b, node);
  ListValue sequence = unwrap(walk.take(node.input(0)));
  return Outcome::replaced({SequenceNode(walk, b, node).read(std::move(sequence))});
}

Outcome decline_reader(Walk& walk, Builder& b, const Node& node) {
  State& state = walk.state<State>();
  if (!state.kept().reason(node.input(0))) {
    const Value* operand = walk.lookup(node.input(0)).tensor;
    if (!operand || !operand->producer || b.facts(operand).type != ElementType::kUndefined) {
      refuse(node, "is not given a sequence", "its first input must be one");
    }
    state.keep(walk, node.input(0), unknown_operator_reason(*operand, *operand->producer));
  }
  return staying(node, *state.kept().reason(node.input(0)));
}

Outcome explain_foreign_maker(Walk& walk, Builder& b, const Node& node) {
  if (node.is_standard() || walk.catalog().callee(node) || is_final_zip_map(node))
    return Outcome::declined();
  const KeptSequences& kept = walk.state<State>().kept();
  for (const Value* output : node.outputs) {
    // An output of the model is reported there.
    if (output && kept.is_sequence(output) && !(b.is_main() && output->is_output)) {
      return staying(node, *kept.reason(output));
    }
  }
  return Outcome::declined();
}

}  // namespace cleave::sequences
