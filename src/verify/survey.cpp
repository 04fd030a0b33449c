#include "verify/survey.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "facts/inference.h"
#include "verify/editor.h"

namespace cleave::verification {
namespace {

using facts::Dim;

constexpr double kCostOfNode = 2000;
constexpr double kProductsInUnitCost = 32;
constexpr double kAssumedTrips = 8;
constexpr int64_t kFarthestEdge = 1 << 26;
/// Nested calls multiply, so past this many nodes they are not followed.
constexpr size_t kMostNodes = 1 << 20;

bool is_any(const Node& node, std::initializer_list<std::string_view> ops) {
  return node.is_standard() && std::ranges::find(ops, node.op) != ops.end();
}

bool is_comparison(const Node& node) {
  return is_any(node, {"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"});
}

/// Whether the output holds numbers of this input, unchanged.
bool passes_on(const Node& node, size_t input) {
  return node.is("Concat") ||
         (input == 0 &&
          is_any(node, {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
                        "Transpose", "Expand", "Tile", "Slice", "Gather", "Split",
                        "SplitToSequence", "SequenceAt", "ReduceMax", "OptionalGetElement"}));
}

class Surveyor {
 public:
  Surveyor(const onnx::Document& document, bool stops_at_defect)
      : model_(document.model()),
        facts_([&](const StoredTensor& tensor) { return document.read_numbers(tensor); }),
        stops_at_defect_(stops_at_defect) {}

  Survey run(const std::map<std::string, Extents>& shapes) {
    declare_constants(*model_.graph);
    for (const auto& [value, declaration] : model_.graph->inputs) {
      const StoredType& type = declaration->type;
      if (const auto given = shapes.find(value->name); given != shapes.end() && type.is_tensor()) {
        facts_.set(value, {type.element, facts::Shape(given->second.begin(), given->second.end())});
      }
      if (is_integer(type.element)) origins_[value] = &result_.hints.readings[value->name];
    }
    visit_nodes(*model_.graph, {.is_certain = true});
    return std::move(result_);
  }

 private:
  struct Scope {
    bool is_certain = false;  ///< Whether its nodes run, and as they are written.
    double runs = 1;
    size_t depth = 0;
  };

  std::optional<int64_t> extent(const Value* value, int64_t axis) {
    const std::optional<facts::Shape>& shape = facts_[value].shape;
    if (!shape || axis < -std::ssize(*shape) || axis >= std::ssize(*shape)) return std::nullopt;
    return (*shape)[static_cast<size_t>(axis < 0 ? axis + std::ssize(*shape) : axis)].constant();
  }

  std::optional<int64_t> extent_on_axis(const Node& node) {
    return extent(node.input(0), node.integer("axis").value_or(0));
  }

  std::optional<double> elements(const Value* value) {
    if (!facts_[value].shape) return std::nullopt;
    double count = 1;
    for (const Dim dim : *facts_[value].shape) {
      if (!dim.constant()) return std::nullopt;
      count *= static_cast<double>(dim.offset);
    }
    return count;
  }

  void declare_constants(const Graph& graph) {
    for (const Initializer& initializer : graph.initializers) {
      facts_.set(initializer.value, facts_.of_constant(*initializer.value->initializer));
      result_.cost += elements(initializer.value).value_or(0) / 4;
    }
  }

  void visit_nodes(const Graph& graph, Scope scope) {
    for (const Node* node : graph.nodes) {
      if (stops_at_defect_ && result_.defect) return;
      ++result_.nodes;
      const bool is_contradicted =
          facts_.infer(*node, model_.opset_of(node->is_standard() ? "" : node->domain), 0)
              .contradiction.has_value();
      if (scope.is_certain && !result_.defect && (is_contradicted || is_ill_sized(*node))) {
        result_.defect = result_.nodes;
      }
      visit_inside(*node, scope);
      if (stops_at_defect_) continue;
      result_.cost += scope.runs * cost_of(*node);
      note_edges(*node);
      for (size_t i = 0; i < node->inputs.size(); ++i) note_reading(*node, i);
    }
  }

  void visit_inside(const Node& node, Scope outer) {
    Scope inner{false, outer.runs * (node.is("If") ? 1 : kAssumedTrips), outer.depth + 1};
    const std::optional<int64_t> condition =
        node.is("If") ? facts_.integer(node.input(0)) : std::nullopt;
    for (const Graph* subgraph : node.subgraphs()) {
      const bool is_taken =
          condition && (*condition != 0) == (subgraph == node.subgraph("then_branch"));
      inner.is_certain = outer.is_certain && is_taken;
      declare_constants(*subgraph);
      visit_nodes(*subgraph, inner);
      if (is_taken) take_outputs(node, *subgraph);
    }
    const Function* function = callee(model_, node);
    if (!function || outer.depth >= kDeepestCall || result_.nodes > kMostNodes) return;
    for (size_t i = 0; i < function->body->inputs.size(); ++i) {
      bind(function->body->inputs[i].value, node.input(i));
    }
    visit_nodes(*function->body, {false, outer.runs, inner.depth});
    take_outputs(node, *function->body);
  }

  void take_outputs(const Node& node, const Graph& graph) {
    for (size_t i = 0; i < std::min(node.outputs.size(), graph.outputs.size()); ++i) {
      if (node.outputs[i]) bind(node.outputs[i], graph.outputs[i].value);
    }
  }

  void bind(const Value* value, const Value* source) {
    facts_.set(value, facts_[source]);
    if (const auto origin = origins_.find(source); origin != origins_.end()) {
      origins_[value] = origin->second;
    }
  }

  /// The failures that the shape rules leave to others.
  bool is_ill_sized(const Node& node) {
    if (node.outputs.empty()) return false;
    if (node.find("kernel_shape") || node.is("Conv")) {
      return elements(node.input(0)) > 0 && elements(node.outputs[0]) == 0;
    }
    if (!node.is("SplitToSequence") || facts_[node.input(1)].rank() != 1) return false;
    const auto sizes = facts_.integers(node.input(1));
    return sizes && extent_on_axis(node) && checked_sum(*sizes) != extent_on_axis(node);
  }

  double cost_of(const Node& node) {
    // What is not known is taken to be as large as the last tensor that was.
    if (const auto size = node.outputs.empty() ? std::nullopt : elements(node.outputs[0])) {
      if (*size <= 16 || node.is("Constant")) return kCostOfNode;
      last_size_ = *size;
    }
    double products = 0;
    if (node.op.find("Conv") != std::string::npos) {
      products = elements(node.input(1)).value_or(0) /
                 static_cast<double>(std::max<int64_t>(extent(node.input(1), 0).value_or(1), 1));
    } else if (node.op.starts_with("MatMul") || node.op == "Gemm") {
      products = static_cast<double>(
          extent(node.input(0), -1).value_or(extent(node.input(1), -2).value_or(0)));
    }
    return kCostOfNode + last_size_ * (1 + products / kProductsInUnitCost);
  }

  void add_edge(const Node& node, std::optional<int64_t> now, int64_t at, bool repeats) {
    if (at <= 0 || at > kFarthestEdge) return;
    Edge& edge = result_.edges.emplace_back(Edge{&node, {at + 1, at, at - 1}, now});
    if (repeats) edge.targets.insert(edge.targets.end(), {2 * at + 1, 2 * at});
  }

  void note_edges(const Node& node) {
    if (is_any(node, {"Split", "SplitToSequence"})) {
      const Attribute* attribute = node.find("split");
      const auto sizes = attribute ? attribute->integers : facts_.integers(node.input(1));
      const bool is_listed = sizes && facts_[node.input(1)].rank() != 0;
      const int64_t step = is_listed ? checked_sum(*sizes).value_or(0)
                           : sizes   ? sizes->front()
                                     : std::ssize(node.outputs);
      if (step > 1) add_edge(node, extent_on_axis(node), step, !is_listed);
    } else if (node.is("Slice")) {
      for (const size_t input : {1, 2}) {
        const int64_t bound =
            std::max(facts_.integer(node.input(input)).value_or(0), -kFarthestEdge - 1);
        add_edge(node, sliced_extent(node), std::abs(bound), false);
      }
    } else if (is_comparison(node) || is_any(node, {"Min", "Max"})) {
      for (size_t side = 0; side < 2; ++side) {
        const Value* limit = node.input(side);
        if (!facts_[limit].constant || elements(limit) != 1) continue;
        if (const std::optional<int64_t> at = facts_.integer(limit)) {
          add_edge(node, facts_.integer(node.input(1 - side)), *at, false);
        } else if (const auto real = facts_.reals(limit); real && is_comparison(node)) {
          if (std::isnormal(real->front())) result_.hints.thresholds.insert(real->front());
        }
      }
    }
  }

  std::optional<int64_t> sliced_extent(const Node& node) {
    return extent(node.input(0), facts_.integer(node.input(3)).value_or(0));
  }

  void note_reading(const Node& node, size_t input) {
    const auto origin = origins_.find(node.inputs[input]);
    if (origin == origins_.end()) return;
    Reading& reading = *origin->second;
    const auto to = static_cast<ElementType>(node.integer("to").value_or(0));
    if (node.is("Cast") && !is_integer(to)) {
      reading.is_mask = true;
    } else if (passes_on(node, input)) {
      for (const Value* output : node.outputs) {
        if (output) origins_[output] = &reading;
      }
    } else if (input == 1 && is_any(node, {"Gather", "GatherElements", "ScatterElements"})) {
      if (const std::optional<int64_t> limit = extent_on_axis(node)) {
        reading.limit = std::min(*limit, reading.limit.value_or(*limit));
      }
    } else if (input == 1 && is_any(node, {"Split", "SplitToSequence"})) {
      reading.is_count = true;
      if (facts_[node.inputs[1]].rank() == 1) reading.total = extent_on_axis(node);
    } else if (node.is("Slice") && input <= 2) {
      reading.span = sliced_extent(node);
    } else if (is_comparison(node)) {
      if (const auto other = facts_.integer(node.input(1 - input)))
        reading.thresholds.insert(*other);
    } else if (is_any(node, {"Loop", "Range", "Reshape", "Expand", "Tile", "ConstantOfShape"})) {
      reading.is_count = true;
    }
  }

  const Model& model_;
  facts::Inference facts_;
  bool stops_at_defect_;
  Survey result_;
  std::unordered_map<const Value*, Reading*> origins_;
  double last_size_ = 0;
};

}  // namespace

Survey survey(const onnx::Document& document, const std::map<std::string, Extents>& shapes,
              bool stops_at_defect) {
  return Surveyor(document, stops_at_defect).run(shapes);
}

}  // namespace cleave::verification
