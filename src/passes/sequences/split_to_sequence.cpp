#include "passes/sequences/split_to_sequence.h"

#include <algorithm>

#include "base/checked.h"
#include "emit/ops.h"
#include "emit/split.h"
#include "facts/split_node.h"

namespace cleave::sequences {
namespace {

/// Past this, a Split is only worth its outputs if most of them are read.
constexpr size_t kMostUnreadPieces = 1024;

template <typename T>
T or_fail(Result<T> result) {
  if (!result) throw CertainFailure(result.error());
  return *std::move(result);
}

/// The number that ConstantOfShape fills the list with, as PyTorch does to cut rows apart.
std::optional<int64_t> repeated_number(Builder& b, const Value* list) {
  const Node* maker = list->producer;
  const Attribute* value = maker && maker->is("ConstantOfShape") ? maker->find("value") : nullptr;
  if (!value || value->tensors.empty()) return std::nullopt;
  const std::optional<Dim> number = b.facts().of_constant(*value->tensors[0]).scalar();
  return number ? number->constant() : std::nullopt;
}

class Cutter {
 public:
  Cutter(Builder& b, Value* source, const SplitToSequence& op, size_t readers)
      : b_(b), op_(op), most_pieces_(kMostUnreadPieces + 4 * readers) {
    const Facts& facts = b.facts(source);
    cut_ = {{Form::kSlices, op.axis, facts.rank()}, Elements::of(facts), &b, source};
    if (facts.shape) {
      cut_.layout.axis = static_cast<int64_t>(or_fail(resolve_axis(op.axis, facts.shape->size())));
    }
    total_ = extent_of(b, source, cut_.layout.axis);
    extent_ = *b.facts(total_).scalar();
  }

  List by_rules(Value* split) {
    const bool is_list = op_.split && op_.split->rank == 1;
    // Constant sizes fix the extent of a dynamic axis: in any other run the node fails.
    const std::optional<int64_t> extent = is_list && !extent_.constant()
                                              ? checked_sum(*op_.split->values).value_or(0)
                                              : extent_.constant();
    const std::optional<Pieces> pieces =
        extent ? std::optional(or_fail(resolve_pieces(op_, *extent))) : std::nullopt;
    if (pieces && pieces->count() == 0) return slots_of(b_, {}, cut_.elements.type);

    if (pieces && (is_list || static_cast<uint64_t>(pieces->count()) <= most_pieces_)) {
      const std::vector<int64_t> sizes = pieces->sizes();
      const auto [smallest, largest] = std::ranges::minmax(sizes);
      set_pieces(split_into(b_, cut_.data, op_.axis, sizes));
      if (!keeps_axis(op_)) return without_axis();
      return finish(list_constant(b_, sizes),
                    {largest, smallest != largest, smallest != largest, largest, smallest > 0});
    }
    if (!keeps_axis(op_)) return without_axis();
    // Any larger chunk cuts alike, and this one cannot overflow when an extent is added to it.
    return in_chunks(
        list_constant(b_, {split ? std::min(op_.split->values->front(), kEnd / 4) : 1}));
  }

  List in_chunks(Value* chunk) {
    cut_.chunk = chunk;
    const Dim size = *b_.facts(chunk).scalar();
    Dims& dims = b_.dims();
    const bool is_even = size.constant() && dims.mul(dims.div(extent_, size), size) == extent_;
    return finish(sizes_of_chunks(chunk), {size, !is_even, false, dims.min(size, extent_), true});
  }

  List by_sizes(Value* sizes) {
    const std::optional<int64_t> count = b_.facts(sizes).shape->front().constant();
    if (count == 0) return slots_of(b_, {}, cut_.elements.type);
    if (count && static_cast<uint64_t>(*count) <= most_pieces_) {
      set_pieces(split_into(b_, cut_.data, op_.axis, sizes, static_cast<size_t>(*count)));
    }
    if (const std::optional<int64_t> size = repeated_number(b_, sizes); size > 0) {
      return finish(sizes, {*size, false, false, *size, true});
    }
    return finish(sizes, {extent_, true});
  }

  /// Whether `split` is a chunk size or a list is itself only known at run time.
  List by_either(Value* split) {
    Value* listed = flatten(b_, split);
    Value* is_scalar = equal(b_, shape_of(b_, shape_of(b_, split)), 0);
    Value* chunk =
        gather(b_, concat(b_, {listed, list_constant(b_, {1})}), where(b_, is_scalar, 0, -1));
    Value* both = concat(b_, {listed, sizes_of_chunks(chunk)});
    Value* border = shape_of(b_, listed);
    return by_sizes(
        slice(b_, both, 0, where(b_, is_scalar, border, 0), where(b_, is_scalar, kEnd, border)));
  }

 private:
  Value* sizes_of_chunks(Value* chunk) {
    return min(b_, sub(b_, total_, range(b_, total_, chunk)), chunk);
  }

  void set_pieces(std::vector<Value*> pieces) {
    cut_.pieces = std::make_shared<const std::vector<Value*>>(std::move(pieces));
    cut_.wear = std::make_shared<double>();
  }

  List without_axis() {
    cut_.layout.form = Form::kStack;
    if (cut_.layout.rank) {
      cut_.elements.axes->erase(cut_.elements.axes->begin() + cut_.layout.axis);
      cut_.layout.rank = cut_.elements.rank();
    }
    return cut_;
  }

  List finish(Value* sizes, const Extent& along_axis) {
    cut_.sizes = sizes;
    if (cut_.layout.rank) (*cut_.elements.axes)[static_cast<size_t>(cut_.layout.axis)] = along_axis;
    if (along_axis.is_ragged) cut_.elements.shared_shape.reset();
    return cut_;
  }

  Builder& b_;
  SplitToSequence op_;
  size_t most_pieces_;
  Joined cut_;
  Value* total_;
  Dim extent_;
};

}  // namespace

void check_cut(Builder& b, const Node& node) {
  const SplitNode view(node, b.opset(), b.facts());
  const SplitToSequence op = view.as_split_to_sequence();
  require_valid(node, check(op));
  const std::optional<Shape>& shape = b.facts(node.input(0)).shape;
  if (!shape || !b.is_main()) return;
  const Dim extent = (*shape)[or_fail(resolve_axis(op.axis, shape->size()))];
  if (extent.constant() && view.is_resolvable()) or_fail(resolve_pieces(op, extent.offset));
}

List cut_into_list(Builder& b, const Node& node, bool unbinds, size_t readers) {
  Value* source = node.input(0);
  Value* split = node.input(1);
  const SplitNode view(node, b.opset(), b.facts());
  SplitToSequence op = view.as_split_to_sequence();
  require_valid(node, check(op));
  if (const ElementType type = b.facts(source).type; type != ElementType::kUndefined) {
    require_valid(node, check_element_type(op, type));
  }
  if (unbinds) {
    if (!view.is_resolvable()) {
      source = fail_if(b, b.op("Not", {equal(b, as_index(b, split), 1)}), source);
    }
    op.split.reset();
    split = nullptr;
  }
  Cutter cutter(b, source, op, readers);
  if (!split || view.is_resolvable()) return cutter.by_rules(split);
  const std::optional<size_t> rank = b.facts(split).rank();
  if (!rank) return cutter.by_either(to_int64(b, split));
  return rank == 0 ? cutter.in_chunks(as_index(b, split)) : cutter.by_sizes(to_int64(b, split));
}

}  // namespace cleave::sequences
