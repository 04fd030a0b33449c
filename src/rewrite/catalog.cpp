#include "rewrite/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/refusal.h"
#include "facts/inference.h"

namespace cleave::rewrite {

using namespace facts;
namespace {

constexpr int kDeepestNesting = 256;

void add_to(Catalog::Summary& total, const Catalog::Summary& part) {
  total.nodes += part.nodes;
  total.nesting = std::max(total.nesting, part.nesting);
  total.has_work |= part.has_work;
  total.has_randomness |= part.has_randomness;
  total.has_seeded_randomness |= part.has_seeded_randomness;
}

[[noreturn]] void refuse_depth(const Graph& graph) {
  throw Refusal({"limit.call-depth",
                 fmt::format("calls and subgraphs around '{}' nest more than {} deep", graph.name,
                             kDeepestNesting),
                 "a function that calls itself, directly or not, never ends; ONNX forbids it",
                 "replace the recursion with a Loop"});
}

}  // namespace

Catalog::Catalog(const Model& model, bool (*is_work)(const Node&)) : is_work_(is_work) {
  for (const Function& function : model.functions) {
    functions_.try_emplace({function.domain, function.body->name, function.overload}, &function);
  }
  summarize(*model.graph, 0);
  for (const Function& function : model.functions) {
    summarize(*function.body, 0);
    for (const Attribute* attribute : function.defaults) {
      for (const Graph* graph : attribute->graphs) summarize(*graph, 0);
    }
  }
}

const Function* Catalog::callee(const Node& node) const {
  if (functions_.empty()) return nullptr;
  const auto found = functions_.find({node.domain, node.op, node.overload});
  return found == functions_.end() ? nullptr : found->second;
}

Catalog::Summary Catalog::summary(const Node& node) const {
  Summary total{1, 0, is_work_(node), is_random(node), is_random(node) && node.find("seed")};
  for (const Graph* subgraph : node.subgraphs()) add_to(total, summary(*subgraph));
  if (const Function* function = callee(node)) add_to(total, summary(*function->body));
  return total;
}

void Catalog::summarize(const Graph& graph, int nesting) {
  if (summaries_.contains(&graph)) return;
  if (nesting > kDeepestNesting) refuse_depth(graph);
  Summary total;
  for (const Node* node : graph.nodes) {
    for (const Graph* subgraph : node->subgraphs()) summarize(*subgraph, nesting + 1);
    if (const Function* function = callee(*node)) summarize(*function->body, nesting + 1);
    add_to(total, summary(*node));
  }
  if (++total.nesting > kDeepestNesting) refuse_depth(graph);
  summaries_[&graph] = total;
}

}  // namespace cleave::rewrite
