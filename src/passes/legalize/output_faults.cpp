// Results that an engine computes, but fails to return.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "emit/ops.h"
#include "emit/types.h"
#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

/// The node's one output, if its graph returns it.
const Value* returned(const Node& node) {
  const Value* value = node.outputs.size() == 1 ? node.outputs[0] : nullptr;
  return value && value->is_output ? value : nullptr;
}

/// Engines keep a Reshape that changes nothing, and take the result's type and shape from it.
Edited with_reshape_after(Builder& b, Node& node) {
  Value* shape = reshape_target(b, node.outputs[0]);
  if (!shape) return std::nullopt;
  Value* result = renew_output(b, node, 0);
  b.put_back(node);
  return {{b.unshared_op("Reshape", {result, shape})}};
}

/// No Reshape helps an engine that has no int64 to return.
Edited with_int64_reshaped(Builder& b, Node& node) {
  return b.target().int64_handover ? with_reshape_after(b, node) : std::nullopt;
}

/// An Identity hides nothing, since it is removed first.
bool returns_int64_of(Workspace& workspace, const Node& node, std::string_view op) {
  const Value* value = returned(node);
  if (!value || workspace.facts[value].type != ElementType::kInt64) return false;
  while (value && value->producer && value->producer->is("Identity")) {
    value = value->producer->input(0);
  }
  return value && value->producer && value->producer->is(op) &&
         dependence_of(workspace, value) != Dependence::kConstants;
}

bool returns_gathered_int64(Workspace& workspace, const Node& node) {
  return returns_int64_of(workspace, node, "Gather");
}

bool returns_cast_int64(Workspace& workspace, const Node& node) {
  return returns_int64_of(workspace, node, "Cast");
}

/// A branch's result of a fixed shape, which the engine may not derive from the open ones before
/// it.
bool ends_open_branch(Workspace& workspace, const Node& node) {
  const Node* owner = node.graph ? node.graph->owner : nullptr;
  if (!returned(node) || !owner || !owner->is("If") || node.is("Reshape")) return false;
  const auto is_open = [&](const Value* value) {
    return value && !is_static(workspace.facts[value].shape);
  };
  return positive_extents(workspace, returned(node)) &&
         std::ranges::any_of(node.graph->nodes, [&](const Node* inner) {
           return std::ranges::any_of(inner->outputs, is_open);
         });
}

/// The node's result is no longer the branch's, and so needs a rank of its own in the file.
Edited with_result_restated(Builder& b, Node& node) {
  Edited results = with_reshape_after(b, node);
  if (!results) return std::nullopt;
  StoredType type = type_from_facts(b.facts(), node.outputs[0], false);
  std::ranges::fill(*type.shape, StoredDim{});
  b.graph().annotations.push_back(
      {node.outputs[0], add_declaration(b.workspace().model, std::move(type), nullptr)});
  return results;
}

/// Of several copies of a value that is no output itself, the first that is asked about can stay.
class RepeatsOutput {
 public:
  bool operator()(Workspace& workspace, const Node& node) {
    const Value* copy = returned(node);
    if (!copy || node.graph != workspace.model.graph || !is_copy(workspace, node)) return false;
    if (node.input(0)->is_output) return true;
    const Value* source = before_copies(workspace, copy);
    return source->is_output || first_copies_.try_emplace(source, copy).first->second != copy;
  }

 private:
  std::unordered_map<const Value*, const Value*> first_copies_;  // By source.
};

Edited as_opaque_copy(Builder& b, Node& node) {
  if (!has_opaque_copy(b, node.input(0))) return std::nullopt;
  return {{opaque_copy(b, node.input(0))}};
}

/// OpenVINO loses track of a body's input that is one of its outputs too.
bool returns_its_input(Workspace&, const Node& loop) {
  const Graph* body = loop.subgraph("body");
  return body && std::ranges::any_of(body->outputs, [&](const Port& output) {
           return std::ranges::count(body->inputs, output.value, &Port::value) > 0;
         });
}

Edited with_identities(Builder& b, Node& loop) {
  Builder body(b, Builder::Nesting::kLoop, loop.subgraphs().front());
  copy_passed_on(body);
  b.put_back(loop);
  return loop.outputs;
}

/// OpenVINO takes a body's condition away if an Identity hands it on, whoever else reads it.
bool reads_its_condition(Workspace&, const Node& loop) {
  const Graph* body = loop.subgraph("body");
  if (!body || body->inputs.size() < 2 || body->outputs.empty()) return false;
  const Value *received = body->inputs[1].value, *next = body->outputs[0].value;
  const Node* copy = next->producer;
  return copy && copy->is("Identity") && copy->input(0) == received &&
         (!next->readers.empty() ||
          std::ranges::any_of(received->readers, [&](const Node* node) { return node != copy; }));
}

Edited with_constant_condition(Builder& b, Node& loop) {
  Builder body(b, Builder::Nesting::kLoop, loop.subgraphs().front());
  make_condition_constant(body);
  Port& condition = body.graph().inputs[1];
  Value* unread = body.new_value("condition");
  body.describe(unread, body.facts(condition.value));
  condition.value = unread;
  b.put_back(loop);
  return loop.outputs;
}

}  // namespace

std::vector<Fault> output_faults() {
  return {
      {"Loop:passed-on", "Loop", returns_its_input, with_identities,
       "a Loop whose body returns one of its inputs"},
      {"Loop:reads-condition", "Loop", reads_its_condition, with_constant_condition,
       "a Loop whose body reads its condition"},
      {"Gather:int64-output", "", returns_gathered_int64, with_int64_reshaped,
       "a Gather of int64 as an output"},
      {"Cast:int64-output", "", returns_cast_int64, with_int64_reshaped,
       "a Cast to int64 as an output"},
      {"If:open-inside", "", ends_open_branch, with_result_restated,
       "a branch whose result is fixed after open shapes"},
      {"output:repeated", "", RepeatsOutput(), as_opaque_copy, "an output that repeats another"},
  };
}

std::vector<Diagnostic> lost_outputs(Workspace& workspace) {
  const Repertoire& repertoire = workspace.target.repertoire;
  std::vector<Diagnostic> losses;
  std::unordered_set<const Value*> seen;
  for (const Port& port : workspace.model.graph->outputs) {
    const auto lose = [&](std::string_view kind) {
      losses.push_back(
          {"target.form",
           fmt::format("{} cannot return the output '{}'", workspace.target.name, port.value->name),
           fmt::format("it drops an output that {}", kind),
           "export the model without that output"});
    };
    if (!seen.insert(port.value).second) {
      if (repertoire.has_gap("output:repeated")) lose("is listed twice");
    } else if (repertoire.has_gap("output:constant") &&
               dependence_of(workspace, port.value) == Dependence::kConstants) {
      lose("is a constant");
    }
  }
  return losses;
}

}  // namespace cleave::legalize
