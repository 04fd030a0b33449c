// A Loop with buffers becomes three, one inside the other, around its own body:
//
//   for each round:        done += the full blocks, and what is left
//     for each block:      scan the first `width` elements of the buffer, and carry the others
//       for each trip, until a buffer holds `width` elements:      buffer += piece
//
// A round ends early if what is left would fill another block, and the next one has twice the
// width. So the width follows the pieces that occur, and the rounds are few.
#include "passes/sequences/loops/blocks.h"

#include <algorithm>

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
    Values widths;
    for (const size_t i : drained_) {
      done.push_back(rounds.carry(b_.constant(type_of(i), {0}), kAnyLength));
      widths.push_back(rounds.carry(list_constant(b_, {kFirstBlockBytes / bytes_of(i)})));
    }
    const Round round = run_blocks(b, before, widths);
    const Values wider = next_widths(b, widths, round.left);
    for (size_t j = 0; j < drained_.size(); ++j) {
      done[j] = rounds.set_next(done[j], concat(b, {done[j], round.filled[j], round.left[j]}));
      rounds.set_next(widths[j], wider[j]);
    }
    const Progress last = set_next(rounds, before, round.progress);
    share_obstacle(rounds.finish(has_more_trips(b, round.progress)));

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
  int64_t bytes_of(size_t output) const {
    return static_cast<int64_t>(byte_width(type_of(output)));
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
    std::vector<int64_t> dims;
    for (const Dim dim : *b_.facts(results_[output]).shape) dims.push_back(dim.offset);
    dims.front() = 0;
    return b_.constant(type_of(output), dims);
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

  static Values next_widths(Builder& b, const Values& widths, const Values& left) {
    Values wider;
    Value* widest = nullptr;
    for (size_t j = 0; j < widths.size(); ++j) {
      Value* twice = add(b, widths[j], widths[j]);
      if (widths.size() == 1) return {twice};
      wider.push_back(where(b, less(b, shape_of(b, left[j]), widths[j]), widths[j], twice));
      widest = widest ? max(b, widest, wider[j]) : wider[j];
    }
    for (Value*& width : wider) width = max(b, width, div(b, widest, kMostWidthRatio));
    return wider;
  }

  Round run_blocks(Builder& outer, const Progress& first, const Values& widths) {
    Repeat blocks(outer);
    Builder& b = blocks.body();
    const Progress before = carry(blocks, first);
    Values left;
    for (const size_t i : drained_) {
      left.push_back(blocks.carry(outer.constant(type_of(i), {0}), kAnyLength));
    }
    Values buffers = left;
    const Progress after = run_trips(b, before, buffers, widths);

    Round round{set_next(blocks, before, after)};
    Value* repeats = has_more_trips(b, after);
    Values are_full;
    for (size_t j = 0; j < drained_.size(); ++j) {
      Value* taken = where(b, less(b, shape_of(b, buffers[j]), widths[j]), 0, widths[j]);
      Value* filler = zeros(b, type_of(drained_[j]), sub(b, widths[j], taken));
      Value* others = slice(b, buffers[j], 0, taken, kEnd);
      round.filled.push_back(blocks.scan(concat(b, {slice(b, buffers[j], 0, 0, taken), filler})));
      are_full.push_back(blocks.scan(as_scalar(b, taken)));
      round.left.push_back(blocks.set_next(left[j], others));
      repeats = both(b, repeats, is_below(b, others, widths[j]));
    }
    blocks.finish(repeats);
    for (size_t j = 0; j < drained_.size(); ++j) {
      Value* full = outer.op("NonZero", {are_full[j]});
      round.filled[j] = flatten(outer, gather(outer, round.filled[j], full));
    }
    return round;
  }

  static Value* is_below(Builder& b, Value* buffer, Value* width) {
    return less(b, b.op("Size", {buffer}), as_scalar(b.outermost({width}), width));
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
        has_room = both(inside, has_room, is_below(inside, given, widths[j]));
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

bool fits_in(Dims& dims, ElementType type, std::span<const Dim> shape, int64_t bytes) {
  const Dim size = dims.mul(dims.product(shape), static_cast<int64_t>(byte_width(type)));
  return std::ranges::all_of(shape, [](Dim dim) { return dim.constant().has_value(); }) &&
         size.constant().value_or(kEnd) <= bytes;
}

bool can_use_blocks(const Target& target) {
  // A buffer is often empty. A loop that the engine cannot run at all is left to onnxruntime.
  return !target.loops || !target.scan_outputs || target.empty_outputs;
}

Value* append_to_buffer(LoopBuilder& loop, Value* flat) {
  Builder& body = loop.body();
  ++body.workspace().tally.costs;
  Variation variation{.on_axis = {true}};
  const size_t buffer = loop.carry(loop.outer().constant(body.facts(flat).type, {0}), variation,
                                   {.input_type = &kBufferMark});
  loop.set_next(buffer, concat(body, {loop.input(buffer), flat}), variation);
  return loop.result(buffer);
}

bool drain_buffers(Workspace& workspace) {
  return rewrite::edit_nodes(workspace, first_buffer, drain);
}

}  // namespace cleave::sequences
