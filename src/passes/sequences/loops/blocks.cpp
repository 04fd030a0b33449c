// A Loop with buffers becomes three, one inside the other, around its own body:
//
//   for each round:        done += the blocks, and what the next round does not need of the buffer
//     for each block:      scan the first `width` rows of the buffer, and carry the others
//       for each trip, until a buffer holds `width` rows:      buffer += piece
//
// A round ends early if a buffer holds two blocks, and the next one has twice the width. So the
// width follows the pieces that occur, and the rounds are few.
//
// A block is taken before its trips, so a lone buffer always fills it: in the first round, which
// starts with nothing, the one block is empty. Of several buffers, those that are not full scan
// filler, which takes one more copy to remove.
#include "passes/sequences/loops/blocks.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "emit/ops.h"
#include "emit/repeat.h"
#include "passes/control/nesting.h"
#include "passes/sequences/loops/collect.h"
#include "rewrite/edit.h"

namespace cleave::sequences {
namespace {

using enum ElementType;
using rewrite::Edited;
using Values = std::vector<Value*>;

/// Wide enough to pay for the nodes that drain a block, and narrow enough to stay in cache.
constexpr int64_t kFirstBlockBytes = 1 << 16;
/// A buffer that is not full scans a block of filler when another is. This bounds the waste.
constexpr int64_t kMostWidthRatio = 8;
/// A scan output whose rows are this small, such as a table of shapes, is simply carried. That
/// copies it for each block, but spares short loops the nodes that would drain it.
constexpr int64_t kMostTableRowBytes = 64;

/// What one output of the Loop is to the two loops around it.
enum class Role {
  kState,   ///< Carried through both.
  kBuffer,  ///< Drained in blocks.
  kTable,   ///< A scan output, appended to a carried tensor after each block.
  kScan,    ///< A scan output, flattened and drained like a buffer.
};

/// Marks the input of a body that is a buffer. Like any declaration, it is settled by the facts.
const Declaration kBufferMark{};

bool is_buffer(const Node& loop, size_t output) {
  const Graph* body = loop.subgraph("body");
  return body && output + 2 < body->inputs.size() &&
         body->inputs[output + 2].declaration == &kBufferMark;
}

/// Whether the shape is a constant, and such a tensor takes no more than `bytes`.
bool fits_in(Dims& dims, ElementType type, std::span<const Dim> shape, int64_t bytes) {
  const Dim size = dims.mul(dims.product(shape), static_cast<int64_t>(byte_width(type)));
  return std::ranges::all_of(shape, [](Dim dim) { return dim.constant().has_value(); }) &&
         size.constant().value_or(kEnd) <= bytes;
}

Role role_of(Inference& facts, const Node& loop, size_t output) {
  if (is_buffer(loop, output)) return Role::kBuffer;
  if (output + 2 < loop.inputs.size()) return Role::kState;
  const Facts& stacked = facts[loop.outputs[output]];
  if (stacked.rank() < 1) return Role::kScan;
  const auto row = std::span(*stacked.shape).subspan(1);
  return fits_in(facts.dims(), stacked.type, row, kMostTableRowBytes) ? Role::kTable : Role::kScan;
}

/// Whether Concat, Slice, Gather and Expand take the type at every opset that has sequences.
bool is_movable(ElementType type) {
  constexpr ElementType kTypes[] = {kBool,   kInt8,  kUint8,  kInt16,   kUint16,  kInt32,
                                    kUint32, kInt64, kUint64, kFloat16, kFloat32, kFloat64};
  return std::ranges::count(kTypes, type) > 0;
}

/// Requires constant extents on all axes but the first.
Value* no_rows_like(Builder& b, const Value* tensor) {
  std::vector<int64_t> dims;
  for (const Dim dim : *b.facts(tensor).shape) dims.push_back(dim.offset);
  dims.front() = 0;
  return b.constant(b.facts(tensor).type, dims);
}

/// Both may be null, which stands for true.
Value* both(Builder& b, Value* x, Value* y) { return x && y ? b.op("And", {x, y}) : x ? x : y; }

/// What goes from trip to trip, and so through the outer loops too.
struct Progress {
  Value* counter = nullptr;
  Value* goes_on = nullptr;  ///< The Loop's condition. Null if it is always true.
  Values carried{};          ///< By output: a state, a table, or a scan's shape. Null for a buffer.
};

class Drainer {
 public:
  Drainer(Builder& b, Node& loop)
      : b_(b),
        loop_(loop),
        body_(*loop.subgraphs().front()),
        operands_(loop.inputs),
        results_(loop.outputs),
        ports_(body_.inputs) {
    for (size_t i = 0; i < results_.size(); ++i) {
      roles_.push_back(role_of(b.facts(), loop, i));
      if (roles_[i] == Role::kBuffer || roles_[i] == Role::kScan) drained_.push_back(i);
    }
  }

  Values run() {
    trips_ = operands_[0] ? as_scalar(b_, operands_[0]) : nullptr;
    Repeat rounds(b_);
    Builder& b = rounds.body();
    const Progress before = carry(rounds, first_progress());
    Values done;
    Values buffers;
    Values widths;
    for (const size_t i : drained_) {
      done.push_back(rounds.carry(b_.constant(type_of(i), dims_of(i, 0)), kAnyLength));
      buffers.push_back(rounds.carry(b_.constant(type_of(i), dims_of(i, 0)), kAnyLength));
      const auto row_bytes = row_size(i) * static_cast<int64_t>(byte_width(type_of(i)));
      Value* least = list_constant(b_, {kFirstBlockBytes / row_bytes});
      widths.push_back(is_alone() ? max(b, extent_of(b, buffers.back(), 0), least)
                                  : rounds.carry(least));
    }
    const Round round = run_blocks(b, before, buffers, widths);
    const Values wider = next_widths(b, widths, round.left);
    Value* repeats = has_more_trips(b, round.progress);
    for (size_t j = 0; j < drained_.size(); ++j) {
      Value* cut = where(b, repeats, mul(b, wider[j], -1), kEnd);
      Value* spare = slice(b, round.left[j], 0, 0, cut);
      done[j] = rounds.set_next(done[j], concat(b, {done[j], round.filled[j], spare}));
      rounds.set_next(buffers[j], slice(b, round.left[j], 0, cut, kEnd));
      if (!is_alone()) rounds.set_next(widths[j], wider[j]);
    }
    const Progress last = set_next(rounds, before, round.progress);
    share_obstacle(rounds.finish(repeats));

    Values results = last.carried;
    for (size_t j = 0; j < drained_.size(); ++j) {
      const size_t i = drained_[j];
      results[i] = roles_[i] == Role::kScan ? restack(done[j], last, i) : done[j];
    }
    return results;
  }

 private:
  static inline const Variation kAnyLength{.on_axis = {true}};

  struct Round {
    Progress progress;
    Values filled{};  ///< By drained output, as is the next: the full blocks, end to end.
    Values left{};
  };

  ElementType type_of(size_t output) const { return b_.facts(results_[output]).type; }
  bool is_alone() const { return drained_.size() == 1; }

  /// The shape of so many rows of a drained output. A scan output's are single elements.
  std::vector<int64_t> dims_of(size_t output, int64_t rows) const {
    std::vector<int64_t> dims{rows};
    if (roles_[output] == Role::kScan) return dims;
    const Shape& shape = *b_.facts(operands_[output + 2]).shape;
    for (const Dim dim : std::span(shape).subspan(1)) dims.push_back(dim.offset);
    return dims;
  }
  int64_t row_size(size_t output) const {
    const std::vector<int64_t> dims = dims_of(output, 1);
    return std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
  }

  /// The shape of the body's counter or condition, which is [] or [1].
  std::vector<int64_t> dims_of_control(size_t input) const {
    return std::vector<int64_t>(b_.facts(ports_[input].value).rank().value_or(0), 1);
  }

  Progress first_progress() {
    Progress first{b_.constant(kInt64, dims_of_control(0))};
    const auto is_true = [&](const Value* flag) { return !flag || b_.facts().integer(flag) == 1; };
    if (!trips_ || !is_true(operands_[1]) || !is_true(body_.outputs[0].value)) {
      first.goes_on = operands_[1] ? as_scalar(b_, operands_[1]) : truth_constant(b_, true);
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      first.carried.push_back(first_carried(i));
    }
    return first;
  }

  Value* first_carried(size_t output) {
    if (roles_[output] == Role::kBuffer) return nullptr;
    if (roles_[output] == Role::kState) return operands_[output + 2];
    if (roles_[output] == Role::kScan) return list_constant(b_, {});
    return no_rows_like(b_, results_[output]);
  }

  /// What the walk found to change in a state, which starts as `initial`.
  Variation variation_of(size_t state, const Value* initial) const {
    const std::optional<Shape>& always = b_.facts(ports_[state + 2].value).shape;
    Variation variation{.in_rank = !always || always->size() != b_.facts(initial).rank()};
    for (size_t axis = 0; !variation.in_rank && axis < always->size(); ++axis) {
      variation.on_axis.push_back((*always)[axis] != (*b_.facts(initial).shape)[axis]);
    }
    return variation;
  }

  Progress carry(Repeat& repeat, const Progress& first) const {
    Progress inside{repeat.carry(first.counter),
                    first.goes_on ? repeat.carry(first.goes_on) : nullptr};
    for (size_t i = 0; i < results_.size(); ++i) {
      Value* initial = first.carried[i];
      if (roles_[i] != Role::kState) {
        inside.carried.push_back(initial ? repeat.carry(initial, kAnyLength) : nullptr);
        continue;
      }
      inside.carried.push_back(repeat.carry(initial, variation_of(i, initial),
                                            {.input_type = ports_[i + 2].declaration,
                                             .output_type = body_.outputs[i + 1].declaration}));
    }
    return inside;
  }

  static Progress set_next(Repeat& repeat, const Progress& inside, const Progress& next) {
    const auto pass = [&](const Value* input, Value* value) {
      return input ? repeat.set_next(input, value) : nullptr;
    };
    Progress after{pass(inside.counter, next.counter), pass(inside.goes_on, next.goes_on)};
    for (size_t i = 0; i < inside.carried.size(); ++i) {
      after.carried.push_back(pass(inside.carried[i], next.carried[i]));
    }
    return after;
  }

  Value* has_more_trips(Builder& b, const Progress& progress) const {
    return both(b, progress.goes_on,
                trips_ ? less(b, as_scalar(b, progress.counter), trips_) : nullptr);
  }

  Values next_widths(Builder& b, const Values& widths, const Values& left) const {
    Values wider;
    Value* widest = nullptr;  // In elements.
    for (size_t j = 0; j < widths.size(); ++j) {
      Value* twice = add(b, widths[j], widths[j]);
      if (is_alone()) return {twice};
      wider.push_back(where(b, less(b, extent_of(b, left[j], 0), twice), widths[j], twice));
      Value* size = mul(b, wider[j], row_size(drained_[j]));
      widest = widest ? max(b, widest, size) : size;
    }
    for (size_t j = 0; j < widths.size(); ++j) {
      wider[j] = max(b, wider[j], div(b, widest, kMostWidthRatio * row_size(drained_[j])));
    }
    return wider;
  }

  Round run_blocks(Builder& outer, const Progress& first, const Values& first_buffers,
                   const Values& widths) {
    Repeat blocks(outer);
    Builder& b = blocks.body();
    const Progress before = carry(blocks, first);
    Values carried;
    Values lengths;  // Of a block.
    Values taken;
    Values buffers;
    for (size_t j = 0; j < drained_.size(); ++j) {
      Value* buffer = carried.emplace_back(blocks.carry(first_buffers[j], kAnyLength));
      lengths.push_back(is_alone() ? extent_of(outer, first_buffers[j], 0) : widths[j]);
      taken.push_back(is_alone()
                          ? lengths[j]
                          : where(b, less(b, extent_of(b, buffer, 0), lengths[j]), 0, lengths[j]));
      buffers.push_back(slice(b, buffer, 0, taken[j], kEnd));
    }
    const Progress after = run_trips(b, before, buffers, widths);

    Round round{set_next(blocks, before, after)};
    Value* repeats = has_more_trips(b, after);
    Values are_full;
    for (size_t j = 0; j < drained_.size(); ++j) {
      const size_t i = drained_[j];
      Value* block = slice(b, carried[j], 0, 0, taken[j]);
      if (!is_alone()) {
        Value* shape =
            replace_extent(b, list_constant(b, dims_of(i, 0)), 0, sub(b, lengths[j], taken[j]));
        block = concat(b, {block, zeros(b, type_of(i), shape)});
        are_full.push_back(blocks.scan(as_scalar(b, taken[j])));
      }
      round.filled.push_back(blocks.scan(block));
      round.left.push_back(blocks.set_next(carried[j], buffers[j]));
      repeats = both(b, repeats, is_below(b, i, buffers[j], add(outer, lengths[j], widths[j])));
    }
    blocks.finish(repeats);
    for (size_t j = 0; j < drained_.size(); ++j) {
      Value*& filled = round.filled[j];
      if (!is_alone()) filled = gather(outer, filled, outer.op("NonZero", {are_full[j]}));
      filled = outer.op("Reshape", {filled, list_constant(outer, dims_of(drained_[j], -1))});
    }
    return round;
  }

  /// Whether the output's buffer has fewer rows than that.
  Value* is_below(Builder& b, size_t output, Value* buffer, Value* rows) const {
    Builder& home = b.outermost({rows});
    return less(b, b.op("Size", {buffer}), as_scalar(home, mul(home, rows, row_size(output))));
  }

  /// Moves the Loop here, to go on from `first` and add to `buffers`.
  Progress run_trips(Builder& b, const Progress& first, Values& buffers, const Values& widths) {
    Node head = loop_;
    head.inputs[0] = trips_ ? sub(b, trips_, as_scalar(b, first.counter)) : nullptr;
    // The first condition serves for every block: if it is false, there is only one.
    if (!head.inputs[1]) head.inputs[1] = b.constant(kBool, dims_of_control(1), {1});
    for (size_t i = 0; i < results_.size(); ++i) {
      head.outputs[i] = partial_result(b, i);
      if (roles_[i] == Role::kState) head.inputs[i + 2] = first.carried[i];
    }
    Progress after{.carried = head.outputs};

    Builder inside(b, Builder::Nesting::kLoop, &body_);
    Value* step = inside.new_value("counter");
    inside.describe(step, {kInt64, Shape{}, {}, 0, inside.depth()});
    body_.inputs[0] = {step};
    Value* has_room = nullptr;
    for (size_t j = 0; j < drained_.size(); ++j) {
      const size_t i = drained_[j];
      Value* given = body_.outputs[i + 1].value;
      if (roles_[i] == Role::kBuffer) {
        head.inputs[i + 2] = buffers[j];
        has_room = both(inside, has_room, is_below(inside, i, given, widths[j]));
      } else {
        Value* room = as_scalar(b, sub(b, widths[j], shape_of(b, buffers[j])));
        Value* scanned = mul(inside, step, inside.op("Size", {given}));
        has_room = both(inside, has_room, less(inside, scanned, room));
      }
    }
    Value* counter = ports_[0].value;
    after.counter = add_carried(b, inside, head, first.counter, ports_[0],
                                add(inside, counter, scalar_constant(inside, 1)));
    Value* goes_on = body_.outputs[0].value;
    if (first.goes_on) {
      Value* unread = inside.new_value("carried");
      inside.describe(unread, {kBool, Shape{}, {}, 0, inside.depth()});
      after.goes_on =
          add_carried(b, inside, head, first.goes_on, {unread}, as_scalar(inside, goes_on));
    }
    // The next trip gets this as its condition, so it keeps the shape that the body gave it.
    const bool is_needed = first.goes_on || b.facts(goes_on).rank() != 0;
    body_.outputs[0].value =
        inside.add_output(both(inside, is_needed ? goes_on : nullptr, has_room));
    b.append(std::move(head));

    for (size_t j = 0; j < drained_.size(); ++j) {
      Value*& given = after.carried[drained_[j]];
      const bool is_scan = roles_[drained_[j]] == Role::kScan;
      buffers[j] = is_scan ? concat(b, {buffers[j], flatten(b, given)}) : given;
      given = is_scan ? shape_of(b, given) : nullptr;
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      if (roles_[i] == Role::kTable)
        after.carried[i] = concat(b, {first.carried[i], after.carried[i]});
    }
    return after;
  }

  /// An output of the Loop, now that it makes only some of the trips.
  Value* partial_result(Builder& b, size_t output) const {
    Facts facts = b.facts(results_[output]);
    const bool is_carried = output + 2 < operands_.size();
    if (is_carried) facts.shape = b.facts(ports_[output + 2].value).shape;
    for (size_t axis = 0; axis < facts.rank(); ++axis) {
      Dim& dim = (*facts.shape)[axis];
      const bool counts_trips = !is_carried && axis == 0;
      if (!counts_trips && dim.constant()) continue;
      dim = b.dims().add(b.dims().extent(b.depth()),
                         counts_trips && b.dims().is_positive(dim) ? 1 : 0);
    }
    Value* result = b.new_value("Loop");
    result->is_droppable = results_[output]->is_droppable;
    b.describe(result, {facts.type, facts.shape, {}, b.depth(), b.depth()});
    return result;
  }

  /// Makes the Loop carry one more tensor, and returns its result.
  Value* add_carried(Builder& b, Builder& inside, Node& head, Value* initial, const Port& input,
                     Value* next) {
    const auto index = std::ssize(head.inputs) - 2;
    Value* result = b.new_value("Loop");
    b.describe(result, {b.facts(initial).type, b.facts(initial).shape, {}, 0, b.depth()});
    head.inputs.push_back(initial);
    head.outputs.insert(head.outputs.begin() + index, result);
    body_.inputs.push_back(input);
    body_.outputs.insert(body_.outputs.begin() + index + 1, {inside.add_output(next)});
    return result;
  }

  /// A scan output, from its elements and its shape in the last block.
  Value* restack(Value* flat, const Progress& last, size_t output) const {
    Value* shape = last.carried[output];
    if (const std::optional<size_t> rank = b_.facts(results_[output]).rank()) {
      shape = b_.assume(shape, {static_cast<int64_t>(*rank)});
    }
    return reshape(b_, flat, replace_extent(b_, shape, 0, as_index(b_, last.counter)));
  }

  /// All that was made for the Loop stays for the Loop's reason, which the report then gives once.
  void share_obstacle(const Node& outermost) const {
    auto& obstacles = b_.workspace().obstacles;
    if (!obstacles.contains(&loop_)) return;
    const Diagnostic reason = obstacles.at(&loop_);
    obstacles.emplace(&outermost, reason);
    for_each_node(*outermost.subgraph("body"), [&](const Node& node) {
      if (node.source == loop_.source) obstacles.emplace(&node, reason);
    });
  }

  Builder& b_;
  const Node& loop_;
  Graph& body_;
  // As the Loop had them.
  Values operands_;
  Values results_;
  std::vector<Port> ports_;

  std::vector<Role> roles_;      // By output.
  std::vector<size_t> drained_;  // The outputs that leave in blocks.
  Value* trips_ = nullptr;
};

const Value* first_buffer(const Node& node) {
  for (size_t i = 0; node.is("Loop") && i < node.outputs.size(); ++i) {
    if (is_buffer(node, i)) return node.outputs[i];
  }
  return nullptr;
}

/// Why the Loop has to stay as it is, or "".
std::string_view hindrance(Inference& facts, const Node& loop) {
  if (!control::can_be_nested_deeper(loop, 2)) return "the loop is nested too deeply to use blocks";
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (role_of(facts, loop, i) != Role::kState && !is_movable(facts[loop.outputs[i]].type))
      return "the loop collects tensors of a type that blocks cannot hold";
  }
  return "";
}

Edited drain(Builder& b, Node& loop) {
  const std::string_view why = hindrance(b.facts(), loop);
  if (why.empty()) return Drainer(b, loop).run();
  note_growth(b, *first_buffer(loop), std::string(why));
  return std::nullopt;
}

}  // namespace

bool can_use_blocks(const Target& target) {
  // A buffer is often empty. A loop that the engine cannot run at all is left to onnxruntime.
  return !target.loops || !target.scan_outputs || target.empty_outputs;
}

bool is_buffer_row(Dims& dims, ElementType type, std::span<const Dim> shape) {
  return fits_in(dims, type, shape, kFirstBlockBytes) && dims.is_positive(dims.product(shape));
}

Value* append_to_buffer(LoopBuilder& loop, Value* rows) {
  Builder& body = loop.body();
  ++body.workspace().tally.costs;
  Variation variation{.on_axis = {true}};
  const size_t buffer =
      loop.carry(no_rows_like(loop.outer(), rows), variation, {.input_type = &kBufferMark});
  loop.set_next(buffer, concat(body, {loop.input(buffer), rows}), variation);
  return loop.result(buffer);
}

bool drain_buffers(Workspace& workspace) {
  return rewrite::edit_nodes(workspace, first_buffer, drain);
}

}  // namespace cleave::sequences
