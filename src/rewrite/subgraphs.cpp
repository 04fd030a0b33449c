#include "rewrite/subgraphs.h"

#include "cleave/rules.h"
#include "rewrite/structure.h"

namespace cleave::rewrite {
namespace {

/// What Scan's definition says about the shapes that go into and come out of its body.
class ScanFacts {
 public:
  ScanFacts(Builder& b, const Node& head) : b_(b), head_(head) {
    const int64_t scans = head.integer("num_scan_inputs").value_or(0);
    is_scan_ = head.is("Scan") && b.opset() >= kScanWithoutBatch;
    if (is_scan_) states_ = head.inputs.size() - static_cast<size_t>(scans);
  }

  bool applies() const { return is_scan_; }
  bool lengths_differ() const { return lengths_differ_; }

  Facts body_input(size_t index, Level level) {
    const Facts& outer = b_.facts(head_.input(index));
    Facts facts{outer.type, outer.shape, {}, outer.shape_level, level};
    if (index < states_ || !facts.shape) return facts;
    const Result<size_t> axis =
        resolve_axis(axis_of("scan_input_axes", index), facts.shape->size());
    if (!axis) return {outer.type, {}, {}, level, level};
    const Dim trips = (*facts.shape)[*axis];
    lengths_differ_ |= trips_ && b_.dims().equal(*trips_, trips) == false;
    if (!trips_ || trips.constant()) trips_ = trips;
    facts.shape->erase(facts.shape->begin() + static_cast<ptrdiff_t>(*axis));
    return facts;
  }

  Facts output(size_t index, const Facts& from_body, Level level) {
    Facts facts =
        b_.facts().after_loop(index < states_ ? b_.facts(head_.input(index)) : from_body, level);
    if (index < states_) return facts;
    facts.shape_level = level - 1;
    if (!facts.shape) return facts;
    const Result<size_t> axis =
        resolve_axis(axis_of("scan_output_axes", index), facts.shape->size() + 1);
    if (!axis) return {facts.type, {}, {}, level - 1, level - 1};
    facts.shape->insert(facts.shape->begin() + static_cast<ptrdiff_t>(*axis),
                        trips_.value_or(b_.dims().extent(level - 1)));
    return facts;
  }

 private:
  int64_t axis_of(std::string_view attribute, size_t index) const {
    const Attribute* axes = head_.find(attribute);
    return axes && index - states_ < axes->integers.size() ? axes->integers[index - states_] : 0;
  }

  Builder& b_;
  const Node& head_;
  bool is_scan_;
  bool lengths_differ_ = false;
  size_t states_ = 0;
  std::optional<Dim> trips_;
};

}  // namespace

Replacements copy_with_subgraphs(Walk& walk, Builder& b, const Node& node) {
  Node head = walk.copy_head(node);
  ScanFacts scan(b, head);
  const bool follows_rewrite = walk.follows_rewrite(node);
  std::vector<Facts> results;
  for (const Graph* graph : node.subgraphs()) {
    Builder inside(b, Builder::Nesting::kLoop);
    const Level level = inside.depth();
    Replacements inputs;
    for (const auto& [original, declaration] : graph->inputs) {
      Value* value = walk.copy_value(inside, original, follows_rewrite);
      const ElementType type =
          declaration->type.is_tensor() ? declaration->type.element : ElementType::kUndefined;
      inside.describe(value, scan.applies() ? scan.body_input(inputs.size(), level)
                                            : Facts{type, {}, {}, level, level});
      inside.graph().inputs.push_back({value, declaration});
      inputs.emplace_back(value);
    }
    if (scan.lengths_differ() && !b.is_main() && walk.sees_new_shapes(node)) {
      throw CertainFailure({"model.shape-mismatch", "Scan: its inputs differ in length",
                            "the node fails in every run", "check the shapes of its inputs"});
    }
    const Replacements outputs =
        walk.rewrite_graph(inside, *graph, std::move(inputs), GraphMode::kOwnGraph);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto& [original, declaration] = graph->outputs[i];
      Value* value = inside.add_output(walk.tensor(outputs[i], original, node));
      inside.graph().outputs.push_back({value, declaration});
      if (scan.applies()) results.push_back(scan.output(i, b.facts(value), level));
    }
    walk.attach(head, *graph, inside.graph());
  }
  const Node& copy = walk.append_copy(b, std::move(head), node);
  b.infer(copy);
  for (size_t i = 0; i < std::min(results.size(), copy.outputs.size()); ++i) {
    if (copy.outputs[i]) b.describe(copy.outputs[i], std::move(results[i]));
  }
  return {copy.outputs.begin(), copy.outputs.end()};
}

}  // namespace cleave::rewrite
