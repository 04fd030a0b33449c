// Split nodes that are already in the model: checked, repaired, and fitted to the target.
#include <fmt/format.h>

#include <algorithm>

#include "base/checked.h"
#include "facts/split_node.h"
#include "lower/cut.h"
#include "lower/lowering.h"
#include "lower/ops.h"
#include "lower/pieces.h"

namespace cleave::lower {
namespace {

class SplitLowering {
 public:
  SplitLowering(Lowering& lowering, Builder& b, const Node& node)
      : lowering_(lowering), b_(b), node_(node), head_(lowering.copy_head(node)) {}

  void run() {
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
    if (!fits_target(op, sizes)) {
      if (sizes || b_.opset() >= since::kSliceBoundsAsInputs) return replace(op, sizes);
      b_.journal().add_remaining(
          &node_, {"target.split", fmt::format("{} cannot run this Split", b_.target().name),
                   "its sizes are only known at run time, which Slice cannot take before opset 10",
                   "fix the extent of its axis with --dim, or export at a newer opset"});
    }
    if (lacks_sizes || leaves_empty_piece) {
      std::erase(head_.attributes, head_.find("num_outputs"));
      head_.inputs = {head_.input(0), sizes ? list_constant(b_, *sizes) : sizes_at_run_time(op)};
    }
    Node& copy = lowering_.append_copy(b_, std::move(head_), node_);
    for (Value*& output : copy.outputs) {
      if (!output) (output = b_.new_value("unused"))->producer = &copy;
    }
    b_.infer(copy);
  }

 private:
  void note_repair(std::string what, std::string why) {
    b_.journal().add_change();
    b_.journal().add_note(&node_, {"note.split-repaired", std::move(what), std::move(why), ""});
  }

  void repair_blanks() {
    if (!head_.input(0)) {
      throw Refusal({"model.bad-node", "Split has no input", "there is nothing to cut",
                     "export the model again"});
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

  /// An invalid node in code that may never run, and that we have not touched, is left as it is.
  void reject(const Diagnostic& error) {
    if (b_.is_main() || lowering_.sees_new_shapes(node_)) throw CertainFailure(error);
  }

  std::optional<std::vector<int64_t>> resolve_sizes(const Split& op) {
    const Facts& input = b_.facts(head_.input(0));
    std::optional<int64_t> extent = op.split ? checked_sum(*op.split->values) : std::nullopt;
    if (input.shape) {
      const Result<size_t> axis = resolve_axis(op.axis, input.shape->size());
      if (!axis) reject(axis.error());
      if (axis && (*input.shape)[*axis].constant()) extent = (*input.shape)[*axis].offset;
    }
    if (input.type != ElementType::kUndefined)
      require_valid(head_, check_element_type(Split{.opset = b_.opset()}, input.type));
    if (!extent) return std::nullopt;
    const Result<Pieces> pieces = resolve_pieces(op, *extent);
    if (pieces) return pieces->sizes();
    reject(pieces.error());
    return std::nullopt;
  }

  /// Pieces of ceil(extent / count), and what is left for the last. Equal parts are a case of that.
  Value* sizes_at_run_time(const Split& op) {
    const int64_t count = *op.output_count;
    Value* extent = extent_of(b_, head_.input(0), op.axis);
    if (!op.num_outputs) return expand(b_, div(b_, extent, count), list_constant(b_, {count}));
    Value* size = div(b_, add(b_, extent, count - 1), count);
    return concat(b_, {expand(b_, size, list_constant(b_, {count - 1})),
                       sub(b_, extent, mul(b_, size, count - 1))});
  }

  bool fits_target(const Split& op, const std::optional<std::vector<int64_t>>& sizes) const {
    const Target& target = b_.target();
    const bool has_sizes = op.split || (op.opset != b_.opset());
    if (op.num_outputs && !target.num_outputs) return false;
    if (has_sizes && !sizes && !target.runtime_sizes) return false;
    return accepts_split(target, sizes.value_or(std::vector<int64_t>(node_.outputs.size(), 1)));
  }

  void replace(Split op, const std::optional<std::vector<int64_t>>& sizes) {
    Value* input = head_.input(0);
    // Old opsets admit a negative axis for few operators.
    if (op.axis < 0) op.axis += static_cast<int64_t>(b_.facts(input).rank().value_or(0));
    const std::vector<Value*> pieces =
        sizes ? split_into(b_, input, op.axis, *sizes)
              : split_into(b_, input, op.axis, op.split ? head_.input(1) : sizes_at_run_time(op),
                           node_.outputs.size());
    b_.journal().add_change();
    lowering_.bind_outputs(b_, node_, touched({pieces.begin(), pieces.end()}));
  }

  Lowering& lowering_;
  Builder& b_;
  const Node& node_;
  Node head_;
};

}  // namespace

void lower_split(Lowering& lowering, Builder& b, const Node& node) {
  SplitLowering(lowering, b, node).run();
}

}  // namespace cleave::lower
