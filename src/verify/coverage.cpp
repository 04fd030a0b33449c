#include "verify/coverage.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "onnx/schema.h"
#include "verify/editor.h"

namespace cleave::verification {
namespace {

/// Nested calls multiply the counts, so a small file can ask for any number.
constexpr size_t kMostCounts = 1 << 18;
struct TooManySites {};

std::vector<std::string> ways_of(std::string_view op) {
  if (op == "If") return {"then", "else"};
  return {"zero", "one", "several"};
}

bool is_site(const Node& node) { return node.is("If") || node.is("Loop"); }

}  // namespace

/// Makes every graph that holds a site give a float list of counts, and passes those outward. A
/// site's counts are cumulative: how often it took its first way, one of its first two, and so on.
class Coverage::Instrumenter {
 public:
  /// A list of counts, in the graph that computes it.
  struct Counts {
    Value* value = nullptr;
    size_t width = 0;
    std::vector<Place> places{};
  };

  Instrumenter(Editor& editor, std::vector<Verdict::Coverage>& sites)
      : editor_(editor), sites_(sites) {}

  Counts of_graph(Graph& graph) {
    std::vector<Counts> parts;
    for (Node* node : std::exchange(graph.nodes, {})) parts.push_back(append(graph, *node));
    return joined(graph, parts);
  }

 private:
  /// Puts the node back in its graph, among those that count for it.
  Counts append(Graph& graph, Node& node) {
    Graph* body = part_of(node, "body");
    if (node.is("Loop") && body && body->inputs.size() >= 2 && !body->outputs.empty()) {
      return append_loop(graph, node, *body);
    }
    // Before opset 9, a Scan had a batch axis.
    if (node.is("Scan") && body && editor_.model().standard_opset() >= 9) {
      const Counts total = carry(graph, node, *body, of_graph(*body), 0, 0);
      graph.nodes.push_back(&node);
      return total;
    }
    graph.nodes.push_back(&node);
    if (node.is("SequenceMap") && body) return of_map(graph, node, *body);
    Graph* then_branch = part_of(node, "then_branch");
    Graph* else_branch = part_of(node, "else_branch");
    if (node.is("If") && then_branch && else_branch) {
      return of_if(graph, node, *then_branch, *else_branch);
    }
    const Function* function = callee(editor_.model(), node);
    return function ? of_call(graph, node, *function->body) : Counts{};
  }

  Counts of_if(Graph& graph, Node& node, Graph& then_branch, Graph& else_branch) {
    const Place place = add_site(node);
    const Counts if_true = of_graph(then_branch);
    const Counts if_false = of_graph(else_branch);
    add_output(then_branch, joined(then_branch, {{constant(then_branch, {1, 1}), 2, {place}},
                                                 if_true,
                                                 zeros(then_branch, if_false)}));
    Counts all = joined(
        else_branch,
        {{constant(else_branch, {0, 1}), 2, {place}}, zeros(else_branch, if_true), if_false});
    add_output(else_branch, all);
    all.value = node.outputs.emplace_back(editor_.add_value(graph));
    return all;
  }

  Counts append_loop(Graph& graph, Node& node, Graph& body) {
    const Place place = add_site(node);
    node.inputs.resize(std::max<size_t>(node.inputs.size(), 2));
    const Counts inner = carry(graph, node, body, of_graph(body), 2, 1);
    const Counts trips = carry(graph, node, body, {constant(body, {1}), 1}, 2, 1);
    graph.nodes.push_back(&node);
    Value* limits = constant(graph, {1, 2, std::numeric_limits<float>::max()});
    Value* ways =
        editor_.add_node(graph, "Cast", {editor_.add_node(graph, "Less", {trips.value, limits})},
                         {Editor::integer("to", static_cast<int64_t>(ElementType::kFloat32))});
    return joined(graph, {{ways, 3, {place}}, inner});
  }

  /// Sums `step` over the trips, as the node's first carried value. That follows so many other
  /// inputs, and outputs of the body.
  Counts carry(Graph& graph, Node& node, Graph& body, Counts step, ptrdiff_t inputs,
               ptrdiff_t outputs) {
    if (step.width == 0) return {};
    Value* before = editor_.add_value(body);
    Value* after = editor_.add_node(body, "Add", {before, step.value});
    body.inputs.insert(body.inputs.begin() + inputs, editor_.list_port(before, step.width));
    body.outputs.insert(body.outputs.begin() + outputs, editor_.list_port(after, step.width));
    node.inputs.insert(node.inputs.begin() + inputs, zeros(graph, step).value);
    step.value = *node.outputs.insert(node.outputs.begin(), editor_.add_value(graph));
    return step;
  }

  Counts of_map(Graph& graph, Node& node, Graph& body) {
    Counts counts = of_graph(body);
    if (counts.width == 0) return {};
    add_output(body, counts);
    Value* list = node.outputs.emplace_back(editor_.add_value(graph));
    list = editor_.add_node(graph, "SequenceInsert", {list, zeros(graph, counts).value});
    Value* table = editor_.add_node(graph, "ConcatFromSequence", {list},
                                    {Editor::integer("axis", 0), Editor::integer("new_axis", 1)});
    Value* rows = editor_.add_constant<int64_t>(graph, {0});
    counts.value =
        editor_.add_node(graph, "ReduceSum", {table, rows}, {Editor::integer("keepdims", 0)});
    return counts;
  }

  Counts of_call(Graph& graph, Node& node, Graph& body) {
    const auto [entry, is_new] = functions_.try_emplace(&body);
    if (is_new && depth_ < kDeepestCall) {
      ++depth_;
      Counts counts = of_graph(body);
      --depth_;
      if (counts.value) editor_.add_field(body, onnx::function_field::kOutput, counts.value->name);
      entry->second = std::move(counts);
    }
    Counts counts = entry->second;
    if (counts.width == 0) return {};
    node.outputs.resize(body.outputs.size());
    counts.value = node.outputs.emplace_back(editor_.add_value(graph));
    return counts;
  }

  static Graph* part_of(const Node& node, std::string_view name) {
    const Attribute* attribute = node.find(name);
    return attribute && !attribute->graphs.empty() ? attribute->graphs[0] : nullptr;
  }

  Place add_site(const Node& node) {
    sites_.push_back({node.op, path_of(node), {}, ways_of(node.op)});
    return {sites_.size() - 1, 0};
  }

  Value* constant(Graph& graph, const std::vector<float>& numbers) {
    return editor_.add_constant(graph, numbers);
  }

  Counts zeros(Graph& graph, Counts like) {
    if (like.width > 0) like.value = constant(graph, std::vector<float>(like.width));
    return like;
  }

  void add_output(Graph& graph, const Counts& counts) {
    graph.outputs.push_back(editor_.list_port(counts.value, counts.width));
  }

  Counts joined(Graph& graph, const std::vector<Counts>& parts) {
    Counts all;
    std::vector<Value*> values;
    for (const Counts& part : parts) {
      if (part.width == 0) continue;
      if (all.width + part.width > kMostCounts) throw TooManySites{};
      for (const auto [site, offset] : part.places)
        all.places.push_back({site, all.width + offset});
      all.width += part.width;
      values.push_back(all.value = part.value);
    }
    if (values.size() > 1) {
      all.value = editor_.add_node(graph, "Concat", values, {Editor::integer("axis", 0)});
    }
    return all;
  }

  Editor& editor_;
  std::vector<Verdict::Coverage>& sites_;
  std::map<const Graph*, Counts> functions_;
  size_t depth_ = 0;
};

Coverage::Coverage(Engine& engine, const Model& model, const Program& program) {
  if (std::ranges::none_of(model.nodes, is_site)) return;
  try {
    Editor editor(program.encode());
    Graph& graph = *editor.model().graph;
    Instrumenter::Counts counts = Instrumenter(editor, sites_).of_graph(graph);
    if (counts.width == 0) return;
    graph.outputs.push_back(editor.list_port(counts.value, counts.width));
    places_ = std::move(counts.places);
    width_ = counts.width;
    probe_.emplace(engine, Program{[encoded = editor.finish()] { return encoded; },
                                   program.inputs,
                                   {counts.value->name},
                                   program.is_random,
                                   program.patience});
  } catch (const TooManySites&) {
    failure_ = "there are too many";
  }
}

bool Coverage::has_gaps() const {
  return probe_ &&
         std::ranges::any_of(sites_, [](const auto& site) { return !site.missed.empty(); });
}

bool Coverage::observe(const Values& inputs) {
  if (!has_gaps()) return false;
  const Result<Values> outputs = probe_->run(inputs);
  if (!outputs) {
    failure_ = outputs.error().what;
    if (!probe_->load()) probe_.reset();
    return false;
  }
  has_observed_ = true;
  std::vector<float> counts(width_);
  outputs->begin()->second.items.at(0).bytes.copy(reinterpret_cast<char*>(counts.data()),
                                                  width_ * sizeof(float));
  bool is_news = false;
  for (const auto [index, offset] : places_) {
    Verdict::Coverage& site = sites_[index];
    const std::vector<std::string> ways = ways_of(site.op);
    for (size_t way = 0; way < ways.size(); ++way) {
      const bool is_taken = counts[offset + way] > (way == 0 ? 0 : counts[offset + way - 1]);
      if (is_taken && std::erase(site.missed, ways[way]) > 0) is_news = true;
    }
  }
  return is_news;
}

void Coverage::conclude(Verdict& verdict) {
  probe_.reset();
  if (!has_observed_) {
    if (!failure_.empty()) verdict.caveats.push_back("Ifs and Loops were not watched: " + failure_);
    return;
  }
  for (Verdict::Coverage& site : sites_) {
    site.reached = ways_of(site.op);
    for (const std::string& way : site.missed) std::erase(site.reached, way);
  }
  verdict.coverage = std::move(sites_);
}

}  // namespace cleave::verification
