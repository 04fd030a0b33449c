// Split nodes that are already in the model: checked, and repaired where onnxruntime refuses them.
#include <algorithm>

#include "emit/ops.h"
#include "emit/split.h"
#include "facts/split_node.h"
#include "passes/legalize/legalize.h"

namespace cleave::legalize {
namespace {

class SplitRepair {
 public:
  SplitRepair(Walk& walk, Builder& b, const Node& node)
      : walk_(walk), b_(b), node_(node), head_(walk.copy_head(node)) {}

  Outcome run() {
    repair_blanks();
    head_.outputs.resize(node_.outputs.size());
    const SplitNode view(head_, b_.opset(), b_.facts());
    Split op = view.as_split();
    head_.outputs.clear();
    // Version converters leave an older Split as it is, so it means what it meant before.
    const bool lacks_sizes = op.opset >= since::kNumOutputs && !op.split && !op.num_outputs;
    if (lacks_sizes) op.opset = since::kNumOutputs - 1;
    require_valid(head_, check(op));
    const std::optional<std::vector<int64_t>> sizes =
        view.is_resolvable() ? resolve_sizes(op) : std::nullopt;

    const bool leaves_empty_piece = op.num_outputs && sizes && sizes->back() == 0;
    if (lacks_sizes) {
      note_repair("Split is given its equal parts",
                  "from opset 18 it needs sizes or 'num_outputs'");
    } else if (leaves_empty_piece) {
      note_repair("Split is given explicit sizes",
                  "onnxruntime refuses 'num_outputs' that leaves a piece empty");
    }
    if (lacks_sizes || leaves_empty_piece) {
      std::erase(head_.attributes, head_.find("num_outputs"));
      head_.inputs = {head_.input(0),
                      sizes ? list_constant(b_, *sizes) : implied_sizes(b_, head_.input(0), op)};
    }
    Node& copy = walk_.append_copy(b_, std::move(head_), node_);
    for (Value*& output : copy.outputs) {
      if (!output) (output = b_.new_value("unused"))->producer = &copy;
    }
    b_.infer(copy);
    Replacements pieces(copy.outputs.begin(), copy.outputs.end());
    return is_repaired_ ? Outcome::replaced(std::move(pieces)) : Outcome::kept(std::move(pieces));
  }

 private:
  void note_repair(std::string what, std::string why) {
    is_repaired_ = true;
    b_.journal().add_note(&node_, {"note.split-repaired", std::move(what), std::move(why), ""});
  }

  void repair_blanks() {
    if (!head_.input(0)) {
      refuse_node("Split has no input", "there is nothing to cut");
    }
    if (head_.inputs.size() == 2 && !head_.inputs[1]) {
      head_.inputs.pop_back();
      note_repair("Split's blank 'split' input is dropped",
                  "onnxruntime takes it for a list of sizes");
    }
    if (std::ranges::count(node_.outputs, nullptr) > 0) {
      note_repair("Split's blank outputs are given names",
                  "onnxruntime cannot run it without them");
    }
  }

  std::optional<std::vector<int64_t>> resolve_sizes(const Split& op) {
    const Facts& input = b_.facts(head_.input(0));
    if (input.type != ElementType::kUndefined) {
      require_valid(head_, check_element_type(Split{.opset = b_.opset()}, input.type));
    }
    const Result<std::optional<std::vector<int64_t>>> sizes = known_sizes(op, input);
    // An invalid node in code that may never run, and that we have not touched, is left as it is.
    if (!sizes && (b_.is_main() || walk_.sees_new_shapes(node_)))
      throw CertainFailure(sizes.error());
    return sizes ? *sizes : std::nullopt;
  }

  Walk& walk_;
  Builder& b_;
  const Node& node_;
  Node head_;
  bool is_repaired_ = false;
};

}  // namespace

Outcome repair_split(Walk& walk, Builder& b, const Node& node) {
  return SplitRepair(walk, b, node).run();
}

}  // namespace cleave::legalize
