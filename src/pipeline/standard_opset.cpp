#include "pipeline/standard_opset.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/refusal.h"

namespace cleave::pipeline {
namespace {

/// For a model that leaves the choice open. It has every operator that a rewrite needs.
constexpr int64_t kPreferredOpset = 13;
/// Older models import nothing, and mean opset 1.
constexpr int64_t kIrVersionWithImports = 3;

}  // namespace

int64_t standard_opset(const ir::Model& model, const Target& target) {
  if (model.standard_opset() >= 1) return model.standard_opset();
  // A model of nothing but calls need not import the standard operators that its functions use.
  for (const ir::Function& function : model.functions) {
    const auto found = function.opsets.find("");
    if (found != function.opsets.end() && found->second >= 1) return found->second;
  }
  if (model.opsets.empty() && model.ir_version < kIrVersionWithImports) return 1;
  const auto user = std::ranges::find_if(model.nodes, &ir::Node::is_standard);
  if (user == model.nodes.end()) {
    return std::clamp(kPreferredOpset, target.repertoire.lowest_opset,
                      target.repertoire.highest_opset);
  }
  throw Refusal({"model.no-opset",
                 fmt::format("the model uses {}, but imports no standard opset", user->op),
                 "what an operator means depends on its version",
                 "add the version that the exporter wrote for to `opset_import`, with an empty "
                 "domain"});
}

}  // namespace cleave::pipeline
