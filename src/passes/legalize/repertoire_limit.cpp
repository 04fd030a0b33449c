// The operators, element types and forms of operators that the target lacks.
#include <fmt/format.h>

#include <algorithm>

#include "passes/legalize/dependence.h"
#include "passes/legalize/faults.h"
#include "passes/legalize/legality.h"

namespace cleave::legalize {
namespace {

bool lacks_operator(Workspace& workspace, const Node& node) {
  return !node.is("If") && !node.is("Loop") && !node.is("Constant") &&
         !workspace.target.repertoire.has_operator(node.qualified_op());
}

std::optional<ElementType> lacking_type(Workspace& workspace, const Node& node) {
  // A constant is no trouble until something reads it.
  if (node.is("Constant")) return std::nullopt;
  for (const std::vector<Value*>* values : {&node.inputs, &node.outputs}) {
    for (const Value* value : *values) {
      const ElementType type = workspace.facts[value].type;
      if (type != ElementType::kUndefined && !workspace.target.repertoire.has_type(type)) {
        return type;
      }
    }
  }
  return std::nullopt;
}

/// Whether each last window of a pool ends at the edge, so that `ceil_mode` changes nothing.
bool has_whole_windows(Workspace& workspace, const Node& pool) {
  const auto entry = [&](std::string_view name, size_t index, int64_t otherwise) {
    const Attribute* list = pool.find(name);
    return list && index < list->integers.size() ? list->integers[index] : otherwise;
  };
  const Shape shape = workspace.facts[pool.input(0)].shape.value_or(Shape{});
  Dims& dims = workspace.facts.dims();
  for (size_t i = 0; i + 2 < shape.size(); ++i) {
    const Dim pads = dims.add(entry("pads", i, 0), entry("pads", i + shape.size() - 2, 0));
    const Dim reach = dims.mul(dims.sub(entry("kernel_shape", i, 1), 1), entry("dilations", i, 1));
    const Dim travel = dims.sub(dims.add(shape[i + 2], pads), dims.add(reach, 1));
    const int64_t stride = entry("strides", i, 1);
    if (!travel.constant() || stride < 1 || travel.offset % stride != 0) return false;
  }
  return !shape.empty();
}

bool changes_extent(Workspace& workspace, const Node& node, size_t axis) {
  const Shape before = workspace.facts[node.input(0)].shape.value_or(Shape{});
  const Shape after =
      node.outputs.empty() ? Shape{} : workspace.facts[node.outputs[0]].shape.value_or(Shape{});
  return axis < std::min(before.size(), after.size()) &&
         workspace.facts.dims().equal(before[axis], after[axis]) == false;
}

/// The words that follow the operator's name in a complaint, if the node falls into a gap.
std::optional<std::string> lacking_form(Workspace& workspace, const Node& node) {
  const Repertoire& repertoire = workspace.target.repertoire;
  const auto is_scalar_input = [&](const Value* value) {
    return value && !value->producer && !value->initializer &&
           value->graph == workspace.model.graph && workspace.facts[value].rank() == 0;
  };
  if (std::ranges::any_of(node.inputs, is_scalar_input) && repertoire.has_gap("input:rank0")) {
    return "on an input of the model that is a scalar";
  }
  for (const Value* output : node.outputs) {
    if (!output || !output->is_output || output->graph != workspace.model.graph) continue;
    const std::string_view type = name_of(workspace.facts[output].type);
    if (repertoire.has_gap(fmt::format("output:{}", type))) {
      return fmt::format("with an output of the model that is {}", type);
    }
  }
  const std::string prefix = node.qualified_op() + ":";
  if (repertoire.gaps.find(prefix) == std::string_view::npos) return std::nullopt;
  const auto lacks = [&](std::string_view form) {
    return repertoire.has_gap(prefix + std::string(form));
  };
  const std::string_view type = name_of(workspace.facts[node.input(node.is("Where") ? 1 : 0)].type);
  if (lacks(type)) return fmt::format("on {}", type);
  const std::optional<size_t> rank = workspace.facts[node.input(0)].rank();
  if (rank && lacks(fmt::format("rank{}", *rank))) return fmt::format("on rank {}", *rank);
  if (lacks("alone") && !gelu_product(node)) return "outside a GELU";
  if (lacks("constant") && dependence_of(workspace, node.input(0)) == Dependence::kConstants) {
    return "on a constant";
  }
  for (const size_t axis : {0U, 1U}) {
    if (lacks(fmt::format("axis{}", axis)) && changes_extent(workspace, node, axis)) {
      return fmt::format("along axis {}", axis);
    }
  }
  for (int64_t opset = 1; opset <= kNewestOpset; ++opset) {
    const bool is_reached = opset <= workspace.opset;
    if (lacks(fmt::format("{}{}", is_reached ? "opset" : "before", opset))) {
      return is_reached ? fmt::format("from opset {} on", opset)
                        : fmt::format("before opset {}", opset);
    }
  }
  for (const Attribute* attribute : node.attributes) {
    const std::string setting = attribute->kind == Attribute::Kind::kInt
                                    ? fmt::format("{}={}", attribute->name, attribute->integer)
                                    : fmt::format("{}={}", attribute->name, attribute->text);
    if (lacks(attribute->name + "=")) return "with " + attribute->name;
    if (lacks(setting) && !(attribute->name == "ceil_mode" && has_whole_windows(workspace, node))) {
      return "with " + setting;
    }
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (lacks(fmt::format("input{}", i)) &&
        dependence_of(workspace, node.inputs[i]) == Dependence::kData) {
      return fmt::format("with an input {} that is computed from data", i);
    }
    if (lacks(fmt::format("open{}", i)) && node.inputs[i] &&
        !is_static(workspace.facts[node.inputs[i]].shape)) {
      return fmt::format("with an input {} whose shape is not a constant", i);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Limit> operator_limit(const Target& target) {
  if (target.repertoire.operators.empty() && target.repertoire.gaps.empty()) return std::nullopt;
  return Limit{"",
               lacks_operator,
               {},
               {"target.operator", "", "the operator is not among those that it is known to run",
                "export the model with other operators in its place"},
               [](Workspace&, const Node& node) { return node.qualified_op(); }};
}

std::optional<Limit> type_limit(const Target& target) {
  if (target.repertoire.types.empty()) return std::nullopt;
  return Limit{"",
               [](Workspace& workspace, const Node& node) {
                 return lacking_type(workspace, node).has_value();
               },
               {},
               {"target.type", "", "it does not have this element type",
                "export the model with another type"},
               [](Workspace& workspace, const Node& node) {
                 return fmt::format("tensors of {}", name_of(*lacking_type(workspace, node)));
               }};
}

std::optional<Limit> gap_limit(const Target& target) {
  if (target.repertoire.gaps.empty()) return std::nullopt;
  return Limit{"",
               [](Workspace& workspace, const Node& node) {
                 return lacking_form(workspace, node).has_value();
               },
               {},
               {"target.form", "", "it has the operator, but not in this form",
                "export the model with another form of it"},
               [](Workspace& workspace, const Node& node) {
                 return fmt::format("{} {}", node.qualified_op(), *lacking_form(workspace, node));
               }};
}

}  // namespace cleave::legalize
