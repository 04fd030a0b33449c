#include "verify/subject.h"

#include <algorithm>

#include "facts/inference.h"

namespace cleave::verification {
namespace {

bool is_standard_random(const Node& node) { return node.is_standard() && facts::is_random(node); }

/// onnxruntime would seed each node by its place in the graph, which lowering changes.
std::string with_seeds(const std::string& encoded) {
  onnx::Document document{std::string_view(encoded)};
  Model& model = document.model();
  for (Node& node : model.nodes) {
    if (!is_standard_random(node) || node.find("seed")) continue;
    node.attributes.push_back(&model.attributes.emplace_back(
        Attribute{.name = "seed",
                  .kind = node.is("Dropout") ? Attribute::Kind::kInt : Attribute::Kind::kFloat,
                  .integer = 1,
                  .reals = {1}}));
  }
  document.mark_changed();
  return document.serialize();
}

}  // namespace

bool has_random_operators(const Model& model) {
  return std::ranges::any_of(model.nodes, is_standard_random);
}

void Subject::load() {
  if (session_) return;
  const std::string encoded = document_.serialize_rooted();
  session_ = is_random_ ? runtime_.load(with_seeds(encoded)) : runtime_.load(encoded);
}

Values Subject::run(const Values& inputs) {
  load();
  // A generator keeps its state for as long as its session lives.
  const std::optional<Runtime::Owned> spent =
      is_random_ ? std::exchange(session_, std::nullopt) : std::nullopt;
  return runtime_.run(spent ? *spent : *session_, inputs, document_.model().graph->outputs);
}

}  // namespace cleave::verification
