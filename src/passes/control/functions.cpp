// The functions that inlining leaves without a use.
#include "passes/control/control.h"

namespace cleave::control {

void add_callees(const Graph& graph, const Catalog& catalog, FunctionSet& reached) {
  for_each_node(graph, [&](const Node& node) {
    const Function* function = catalog.callee(node);
    if (function && reached.insert(function->body).second)
      add_callees(*function->body, catalog, reached);
  });
}

bool drop_spare_functions(Model& model, const Graph& original, const Catalog& catalog) {
  if (model.functions.empty()) return false;
  FunctionSet called_before;
  FunctionSet needed;
  add_callees(original, catalog, called_before);
  add_callees(*model.graph, catalog, needed);
  for (const Function& function : model.functions) {
    if (called_before.contains(function.body) || catalog.summary(*function.body).has_work) continue;
    needed.insert(function.body);
    add_callees(*function.body, catalog, needed);
  }
  const auto is_spare = [&](const Function& function) { return !needed.contains(function.body); };
  return std::erase_if(model.functions, is_spare) > 0;
}

}  // namespace cleave::control
