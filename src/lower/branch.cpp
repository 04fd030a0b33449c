// If: its sequence results leave it as tensors, in a form that fits both branches.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lower/convert.h"
#include "lower/lowering.h"
#include "lower/ops.h"

namespace cleave::lower {
namespace {

template <typename T>
using Both = std::array<T, 2>;  // The then side, and the else side.

class IfLowering {
 public:
  IfLowering(Lowering& lowering, Builder& b, const Node& node, Both<const Graph*> graphs)
      : lowering_(lowering),
        b_(b),
        node_(node),
        graphs_(graphs),
        head_(lowering.copy_head(node)),
        branches_{Builder(b, Builder::Nesting::kBranch), Builder(b, Builder::Nesting::kBranch)},
        demands_(lowering.demands_on(node)) {}

  Bindings run() {
    const std::optional<int64_t> known = b_.facts().integer(condition());
    if (known && (lowering_.is_involved(node_) || !b_.target().branches))
      return take_only(*known != 0 ? 0 : 1);

    const Journal::Mark start = b_.journal().mark();
    Bindings merged;
    try {
      Both<Bindings> results;
      // A branch that failed before goes first, to spare lowering the other one twice.
      const size_t first = lowering_.memo.failing_branches.contains(graphs_[1]) ? 1 : 0;
      for (const size_t side : {first, 1 - first}) {
        results[side] =
            lowering_.lower_graph(enter(side), *graphs_[side], {}, Placement::kOwnGraph, demands_);
      }
      merged = merge(results);
    } catch (const CertainFailure& failure) {
      b_.journal().rewind(start);
      return avoid(side_at_work_, failure.diagnostic);
    }
    if (!b_.target().branches) {
      b_.journal().add_remaining(
          &node_,
          {"target.if", fmt::format("{} cannot run this If", b_.target().name),
           "its condition is only known at run time",
           "pin the dimensions that decide it with --dim, or export one model for each branch"});
    }
    if (b_.journal().has_changes_since(start)) head_.keep_if_unused = false;
    finish(known);
    for (const auto& [sequence, part, like, tensors] : lists_) {
      std::get<Sequence>(merged[sequence]).*part = with_tensors(b_, like, tensors);
    }
    return merged;
  }

 private:
  /// A list that can be put together once the If has its outputs.
  struct PendingList {
    size_t sequence;
    List Sequence::* part;
    List like;
    std::vector<Value*> tensors;
  };

  Value* condition() const { return head_.input(0); }

  /// The branch's builder. A failure from here on is that branch's.
  Builder& enter(size_t side) { return branches_[side_at_work_ = side]; }

  Bindings take_only(size_t side) {
    b_.journal().add_change();
    return touched(lowering_.lower_graph(b_, *graphs_[side], {}, Placement::kInline, demands_));
  }

  /// Keeps the other branch alone, and still fails in the runs that would take this one.
  Bindings avoid(size_t side, const Diagnostic& failure) {
    lowering_.memo.failing_branches.insert(graphs_[side]);
    Bindings results = take_only(1 - side);
    b_.journal().add_note(
        &node_,
        {"note.failing-branch",
         fmt::format("the {} fails whenever it is taken, and now does so with an index error",
                     graphs_[side]->role),
         failure.what, failure.how});
    Value* is_taken = side == 0 ? condition() : b_.op("Not", {condition()});
    for (Binding& result : results) result = fail_if(b_, is_taken, std::move(result));
    return results;
  }

  Bindings merge(const Both<Bindings>& results) {
    Bindings merged;
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      const Both<const Sequence*> sequences{std::get_if<Sequence>(&results[0][i]),
                                            std::get_if<Sequence>(&results[1][i])};
      if (sequences[0] && sequences[1]) {
        merged.emplace_back(merge_sequences(i, sequences));
        continue;
      }
      Value* output = lowering_.copy_value(b_, node_.outputs[i], lowering_.is_involved(node_));
      head_.outputs.push_back(output);
      for (const size_t side : {0, 1}) {
        const Port& port = graphs_[side]->outputs[i];
        add_result(side, lowering_.tensor(results[side][i], port.value, node_), port.declaration);
      }
      merged.emplace_back(output);
    }
    return merged;
  }

  Sequence merge_sequences(size_t index, const Both<const Sequence*>& sides) {
    if (sides[0]->inherited != sides[1]->inherited) {
      throw NeedsInherited{sides[sides[0]->inherited ? 0 : 1]->inherited};
    }
    Sequence merged{.inherited = sides[0]->inherited};
    for (List Sequence::* part : {&Sequence::front, &Sequence::back}) {
      const Both<List> lists = in_common_form({sides[0]->*part, sides[1]->*part}, demands_[index],
                                              merged.inherited != nullptr);
      const Both<std::vector<Value*>> tensors{tensors_of(lists[0]), tensors_of(lists[1])};
      PendingList pending{index, part, lists[0], {}};
      for (size_t i = 0; i < tensors[0].size(); ++i)
        pending.tensors.push_back(choose(tensors[0][i], tensors[1][i]));
      lists_.push_back(std::move(pending));
    }
    if (sides[0]->is_present || sides[1]->is_present) {
      merged.is_present = choose(presence_of(b_, *sides[0]), presence_of(b_, *sides[1]));
    }
    return merged;
  }

  Both<List> in_common_form(const Both<List>& lists, const std::optional<Demand>& demand,
                            bool is_scanned) {
    if (form_of(lists[0]) == Form::kSlots && form_of(lists[1]) == Form::kSlots &&
        known_length(b_, lists[0]) == known_length(b_, lists[1])) {
      return {*as_slots(branches_[0], lists[0]), *as_slots(branches_[1], lists[1])};
    }
    const Elements elements = refine(
        b_.dims(), unite(b_.dims(), elements_of(b_, lists[0]), elements_of(b_, lists[1])), demand);
    const Layout layout = layout_for(elements, is_scanned ? std::nullopt : demand);
    return {convert(enter(0), lists[0], layout, elements),
            convert(enter(1), lists[1], layout, elements)};
  }

  Value* choose(Value* if_true, Value* if_false) {
    if (if_true == if_false) return if_true;
    add_result(0, if_true, nullptr);
    add_result(1, if_false, nullptr);
    head_.outputs.push_back(b_.new_value("If"));
    head_.outputs.back()->is_droppable = true;
    return head_.outputs.back();
  }

  void add_result(size_t side, Value* value, const Declaration* original) {
    Builder& branch = branches_[side];
    value = branch.add_output(value);
    branch.graph().outputs.push_back({value, original});
  }

  void finish(std::optional<int64_t> known) {
    for (const size_t side : {0, 1})
      lowering_.attach(head_, *graphs_[side], branches_[side].graph());
    const Level choice = b_.facts(condition()).content_level;
    const Node& added = b_.append(std::move(head_));
    for (size_t i = 0; i < added.outputs.size(); ++i) {
      if (!added.outputs[i]) continue;
      const Facts& if_true = b_.facts(branches_[0].graph().outputs[i].value);
      const Facts& if_false = b_.facts(branches_[1].graph().outputs[i].value);
      Facts facts = b_.facts().either(known == 0 ? if_false : if_true,
                                      known == 1 ? if_true : if_false, choice);
      b_.describe(added.outputs[i], std::move(facts));
    }
  }

  Lowering& lowering_;
  Builder& b_;
  const Node& node_;
  Both<const Graph*> graphs_;
  Node head_;
  Both<Builder> branches_;
  size_t side_at_work_ = 0;
  Demands demands_;
  std::vector<PendingList> lists_;
};

}  // namespace

bool lower_if(Lowering& lowering, Builder& b, const Node& node) {
  const Both<const Graph*> graphs{node.subgraph("then_branch"), node.subgraph("else_branch")};
  const auto is_well_formed = [&](const Graph* graph) {
    return graph && graph->inputs.empty() && graph->outputs.size() == node.outputs.size();
  };
  if (!node.input(0) || !std::ranges::all_of(graphs, is_well_formed)) return false;
  lowering.bind_outputs(b, node, IfLowering(lowering, b, node, graphs).run());
  return true;
}

}  // namespace cleave::lower
