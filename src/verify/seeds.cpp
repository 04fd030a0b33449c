#include "verify/seeds.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "facts/inference.h"
#include "onnx/schema.h"
#include "verify/editor.h"

namespace cleave::verification {
namespace {

/// Nested calls multiply. Past this many copied nodes, calls share their function's operators.
constexpr size_t kMostCopied = 1 << 18;

/// All differ, and a float holds them. Small seeds would start a generator on small numbers.
int64_t nth_seed(int64_t index) { return (index + 1) * 10'368'889 % (1 << 24); }

bool is_standard_random(const Node& node) { return node.is_standard() && facts::is_random(node); }

/// Finds the random operators that lack a seed, in the order in which they run. Each call gets a
/// copy of its function, so that two calls draw different numbers, as they do once inlined.
class Generators {
 public:
  explicit Generators(std::string encoded) : editor(std::move(encoded)) {
    visit(*editor.model().graph, 0);
  }

  /// How many of them give a value of this name.
  size_t count(const std::string& name) const { return by_name_.count(name); }

  Editor editor;
  std::vector<std::pair<Node*, std::string>> found;

 private:
  void visit(const Graph& graph, size_t depth) {
    for (Node* node : graph.nodes) {
      if (is_standard_random(*node) && !node->find("seed") && !node->outputs.empty() &&
          node->outputs[0]) {
        found.emplace_back(node, *by_name_.insert(node->outputs[0]->name));
      }
      for (const Graph* subgraph : node->subgraphs()) visit(*subgraph, depth);
      const Function* function = callee(editor.model(), *node);
      if (function && copied_ < kMostCopied && depth < kDeepestCall) {
        visit_call(*node, *function, depth + 1);
      }
    }
  }

  void visit_call(Node& call, Function function, size_t depth) {
    const size_t before = found.size();
    function.body = copy(*function.body);
    visit(*function.body, depth);
    if (found.size() == before) return;
    call.op = function.body->name = editor.fresh_name();
    editor.add_field(*function.body, onnx::function_field::kName, call.op);
    editor.model().functions.push_back(std::move(function));
  }

  /// The copy shares the original's values, of which only the names are written.
  Graph* copy(const Graph& original) {
    Graph& graph = editor.model().graphs.emplace_back(original);
    for (Node*& node : graph.nodes) {
      ++copied_;
      node = &editor.model().nodes.emplace_back(*node);
      node->graph = &graph;
      for (const Attribute*& attribute : node->attributes) {
        if (attribute->graphs.empty()) continue;
        Attribute own = *attribute;
        for (Graph*& subgraph : own.graphs) subgraph = copy(*subgraph);
        attribute = editor.keep(std::move(own));
      }
    }
    return &graph;
  }

  std::multiset<std::string> by_name_;
  size_t copied_ = 0;
};

}  // namespace

bool has_random_operators(const Model& model) {
  return std::ranges::any_of(model.nodes, is_standard_random);
}

void seed_alike(std::string& first_model, std::span<std::string> second_parts) {
  Generators first(std::move(first_model));
  std::deque<Generators> second;
  for (std::string& part : second_parts) second.emplace_back(std::move(part));
  const auto is_paired = [&](const std::string& name) {
    size_t count = 0;
    for (const Generators& part : second) count += part.count(name);
    return count == 1 && first.count(name) == 1;
  };
  // Counterparts give a value of one name. Those that were renamed pair up in their order.
  std::map<std::pair<std::string, size_t>, int64_t> seeds;
  std::map<std::string, size_t> renamed;
  const auto seed = [&](Generators& model) {
    for (const auto& [node, name] : model.found) {
      const auto key =
          is_paired(name) ? std::pair(name, size_t{0}) : std::pair(node->op, ++renamed[node->op]);
      const int64_t number = seeds.try_emplace(key, nth_seed(std::ssize(seeds))).first->second;
      node->attributes.push_back(model.editor.keep(
          {.name = "seed",
           .kind = node->is("Dropout") ? Attribute::Kind::kInt : Attribute::Kind::kFloat,
           .integer = number,
           .reals = {static_cast<float>(number)}}));
    }
    return model.editor.finish();
  };
  first_model = seed(first);
  renamed.clear();
  for (size_t i = 0; i < second.size(); ++i) second_parts[i] = seed(second[i]);
}

}  // namespace cleave::verification
