// Under --flatten-io, an output that ZipMap makes becomes the tensor that it was made from.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "emit/ops.h"
#include "passes/sequences/sequences.h"

namespace cleave::sequences {
namespace {

/// Whether nothing needs the maps but outputs of the model.
bool is_only_given_out(const Value* maps) {
  std::vector<const Value*> pending{maps};
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Node* reader : value->readers) {
      if (!reader->is("Identity") || reader->outputs.size() != 1 || !reader->outputs[0])
        return false;
      pending.push_back(reader->outputs[0]);
    }
  }
  return true;
}

std::string keys_of(const Node& node) {
  if (const Attribute* names = node.find("classlabels_strings"); names && !names->texts.empty()) {
    return fmt::format("'{}'", fmt::join(names->texts, "', '"));
  }
  const Attribute* numbers = node.find("classlabels_int64s");
  return numbers ? fmt::format("{}", fmt::join(numbers->integers, ", ")) : "";
}

}  // namespace

bool is_final_zip_map(const Node& node) {
  return node.op == "ZipMap" && node.domain == "ai.onnx.ml" && node.input(0) &&
         node.outputs.size() == 1 && node.outputs[0] && !node.graph->owner &&
         node.graph->role.empty() && is_only_given_out(node.outputs[0]);
}

const Node* zip_map_behind(const Value* output) {
  const Node* maker = output->producer;
  while (maker && maker->is("Identity") && maker->input(0)) maker = maker->input(0)->producer;
  return maker && is_final_zip_map(*maker) ? maker : nullptr;
}

Outcome drop_zip_map(Walk& walk, Builder& b, const Node& node) {
  if (!walk.options().flatten_io || !is_final_zip_map(node)) return Outcome::declined();
  Value* scores = walk.tensor(node.input(0), node);
  if (Facts facts = b.facts(scores); facts.type == ElementType::kUndefined) {
    facts.type = ElementType::kFloat32;  // ZipMap takes no other.
    b.facts().set(scores, std::move(facts));
  }
  b.journal().add_note(
      &node, {"note.zipmap-keys",
              fmt::format("the maps of '{}' are now rows of a tensor", node.outputs[0]->name),
              "its last axis has the keys " + keys_of(node), "look each key up by its position"});
  return Outcome::replaced({wrap_optional({scores, truth_constant(b, true)})});
}

}  // namespace cleave::sequences
