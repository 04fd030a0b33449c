#include "rewrite/structure.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "base/refusal.h"

namespace cleave::rewrite {
namespace {

using namespace ir;

void check_subgraph(const Node& node, std::string_view name, size_t inputs, size_t outputs) {
  const Graph* graph = node.subgraph(name);
  if (!graph) refuse_node(fmt::format("{} has no {}", node.op, name), "the operator needs one");
  const auto has_default = [](const Port& port) { return port.value->initializer != nullptr; };
  if (graph->outputs.size() == outputs && graph->inputs.size() >= inputs &&
      std::ranges::all_of(std::span(graph->inputs).subspan(inputs), has_default)) {
    return;
  }
  refuse_node(fmt::format("{}'s {} has {} inputs and {} outputs", node.op, name,
                          graph->inputs.size(), graph->outputs.size()),
              fmt::format("the node's own ports call for {} and {}, and any inputs with an "
                          "initializer come after those",
                          inputs, outputs));
}

}  // namespace

void check_structure(const Node& node, int64_t opset) {
  const size_t inputs = node.inputs.size();
  const size_t outputs = node.outputs.size();
  size_t subgraphs = 1;
  if (node.op == "If") {
    check_subgraph(node, "then_branch", 0, outputs);
    check_subgraph(node, "else_branch", 0, outputs);
    subgraphs = 2;
  } else if (node.op == "Loop") {
    check_subgraph(node, "body", std::max<size_t>(inputs, 2), outputs + 1);
    if (inputs > outputs + 2) {
      refuse_node(fmt::format("Loop carries {} values, but has {} outputs", inputs - 2, outputs),
                  "each comes out of it");
    }
  } else if (node.op == "Scan") {
    const size_t operands = opset < kScanWithoutBatch && inputs > 0 ? inputs - 1 : inputs;
    check_subgraph(node, "body", operands, outputs);
    const int64_t scanned = node.integer("num_scan_inputs").value_or(0);
    if (scanned < 1 || std::cmp_greater(scanned, operands) || operands - scanned > outputs) {
      refuse_node(fmt::format("Scan has num_scan_inputs={}", scanned),
                  "it scans its last inputs, at least one, and each of the others comes out of it");
    }
  } else if (node.op != "SequenceMap") {
    subgraphs = 0;
  }
  if (const size_t count = node.subgraphs().size(); count > subgraphs) {
    refuse_node(fmt::format("{} has {} subgraphs", node.op, count),
                fmt::format("the operator takes {}", subgraphs));
  }
}

}  // namespace cleave::rewrite
