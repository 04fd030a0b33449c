#include "passes/sequences/loops/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "emit/ops.h"
#include "facts/bounds.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/loops/blocks.h"

namespace cleave::sequences {
namespace {

/// Padding a piece to this size costs about as much as the nodes that would buffer it.
constexpr int64_t kMostPaddedBytes = 1024;

/// One of a list's tensors for all trips, to be called after the loop is finished.
using Collected = std::function<Value*()>;

Value* in_trip_order(Builder& b, Value* stacked, bool in_reverse) {
  return in_reverse ? reverse(b, stacked) : stacked;
}

Value* compress(Builder& b, Value* tensor, Value* mask, int64_t axis) {
  // In onnxruntime Compress takes a third of the time of the other way. ONNX gives it no bfloat16.
  if (b.target().repertoire.has_operator("Compress") &&
      b.facts(tensor).type != ElementType::kBfloat16)
    return b.op("Compress", {tensor, mask}, {{"axis", axis}});
  return gather(b, tensor, flatten(b, b.op("NonZero", {mask})), axis);
}

/// Joins the trips of a scan output along an axis of theirs.
Value* join_trips(Builder& b, Value* stacked, int64_t axis) {
  return merge_axes(b, move_axis(b, stacked, 0, axis), axis);
}

/// The first input of the node that gave the value, if we made that with this operator.
Value* input_of_made(const Value* value, std::string_view op) {
  const Node* maker = value->producer;
  return maker && maker->is_made && maker->is(op) ? maker->input(0) : nullptr;
}

/// Requires at least one column.
Value* products_of_rows(Builder& b, Value* table, size_t columns) {
  const auto column = [&](int64_t index) { return gather(b, table, scalar_constant(b, index), 1); };
  Value* products = column(0);
  for (int64_t i = 1; std::cmp_less(i, columns); ++i) products = mul(b, products, column(i));
  return products;
}

class Collector {
 public:
  Collector(LoopBuilder& loop, const List& added, bool in_reverse,
            const std::optional<Demand>& demand)
      : loop_(loop),
        body_(loop.body()),
        added_(added),
        in_reverse_(in_reverse),
        elements_(refine(body_.dims(),
                         across_trips(body_.dims(), elements_of(body_, added), loop.level()),
                         demand)),
        layout_(layout_for(elements_)) {}

  /// One element a trip, all of one shape: the scan output is the stack.
  std::function<List()> as_one_scan() {
    const bool share_shape = layout_.form == Form::kStack || elements_.shared_shape;
    if (!share_shape || !std::holds_alternative<Slots>(added_) || known_length(body_, added_) != 1)
      return nullptr;
    return [&outer = loop_.outer(), elements = elements_,
            stacked = scan(tensors_of(added_).front(), shape_of_one(body_.dims(), elements_, 0))] {
      return Joined{{Form::kStack, 0, elements.rank()}, elements, &outer, stacked()};
    };
  }

  /// Each tensor of the list by itself: scanned if its size is steady, or else padded or buffered.
  std::function<List()> as_tensors() {
    Joined part = convert(body_, added_, layout_, elements_);
    const bool may_buffer = can_use_blocks(body_.target());
    const bool is_fixed = fix_other_extents(part);
    const std::vector<Value*> tensors = tensors_of(part);
    std::vector<Value*> limits;
    std::vector<bool> are_scanned;
    for (size_t i = 0; i < tensors.size(); ++i) {
      Shape shape = *body_.facts(tensors[i]).shape;
      Dim& extent = shape[static_cast<size_t>(axis_of_tensor(part, i))];
      Value* limit = limits.emplace_back(is_steady(extent) ? nullptr : limit_of(extent));
      if (limit) extent = *body_.facts(limit).scalar();
      const auto width = static_cast<int64_t>(byte_width(body_.facts(tensors[i]).type));
      const Dim bytes = body_.dims().mul(body_.dims().product(shape), width);
      const bool is_small = is_at_most(body_.dims(), bytes, kMostPaddedBytes);
      const bool fits = limit ? is_small || !may_buffer : is_steady(extent);
      are_scanned.push_back(fits && (i > 0 || is_fixed));
      if (!are_scanned.back() && !may_buffer) return nullptr;
    }
    // Sizes that follow from the shapes need not be collected too.
    const bool derives_sizes = part.shapes && part.layout.rank > 0;
    std::vector<Collected> collected;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const int64_t axis = axis_of_tensor(part, i);
      collected.push_back(i == 1 && derives_sizes ? nullptr
                          : are_scanned[i] ? scanned(tensors[i], axis, limits[i])
                                           : buffered(tensors[i], axis, length_of(body_, part)));
    }
    return [&outer = loop_.outer(), collected, part, derives_sizes] {
      std::vector<Value*> joined;
      joined.reserve(collected.size());
      for (const Collected& tensor : collected) joined.push_back(tensor ? tensor() : nullptr);
      if (derives_sizes) joined[1] = products_of_rows(outer, joined[2], *part.layout.rank);
      return with_tensors(outer, part, joined);
    };
  }

  std::function<List()> as_growing() {
    Builder& outer = loop_.outer();
    const Joined none = convert(outer, slots_of(outer, {}, elements_.type), layout_, elements_);
    const std::vector<Value*> initial = tensors_of(none);
    std::vector<Variation> variations(initial.size(), {.on_axis = {true}});
    // The data's other extents stay as they start, if they can be known before the loop.
    const bool starts_exact =
        layout_.form == Form::kPacked ||
        exact_data_shape(outer, layout_, elements_, list_constant(outer, {0}));
    variations[0].on_axis.assign(outer.facts(none.data).shape->size(), !starts_exact);
    variations[0].on_axis[static_cast<size_t>(layout_.axis)] = true;
    std::vector<size_t> carried;
    std::vector<Value*> inputs;
    for (size_t i = 0; i < initial.size(); ++i) {
      carried.push_back(loop_.carry(initial[i], variations[i], {}));
      inputs.push_back(loop_.input(carried.back()));
    }
    std::vector<Joined> parts{std::get<Joined>(with_tensors(body_, none, inputs)),
                              convert(body_, added_, layout_, elements_)};
    if (in_reverse_) std::swap(parts[0], parts[1]);
    const std::vector<Value*> next = tensors_of(join(body_, parts));
    std::vector<Value*> results;
    for (size_t i = 0; i < next.size(); ++i) {
      loop_.set_next(carried[i], next[i], variations[i]);
      results.push_back(loop_.result(carried[i]));
    }
    return [&outer, none, results] { return with_tensors(outer, none, results); };
  }

 private:
  bool is_steady(Dim dim) const { return body_.dims().level(dim) < loop_.level(); }

  Value* limit_of(Dim extent) {
    const std::optional<Dim> bound = body_.dims().bound(extent, loop_.level());
    return bound ? value_of(body_, body_.dims().max(*bound, 0)) : nullptr;
  }

  /// Sees to it that the data has the same other extents on every trip, also on one that adds
  /// nothing.
  bool fix_other_extents(Joined& part) {
    Shape others = *body_.facts(part.data).shape;
    others.erase(others.begin() + layout_.axis);
    if (body_.dims().level(others) < loop_.level() ||
        body_.dims().is_positive(known_length(body_, added_)))
      return true;
    Value* shape =
        exact_data_shape(body_, layout_, elements_, extent_of(body_, part.data, layout_.axis));
    if (shape) part.data = reshape(body_, part.data, shape);
    return shape != nullptr;
  }

  /// The result of a carried list of integers that starts as zeros.
  Value* carry_numbers(int64_t count, const std::function<Value*(Value*)>& next) {
    Variation none;
    const size_t index =
        loop_.carry(loop_.outer().constant(ElementType::kInt64, {count}), none, {});
    loop_.set_next(index, next(loop_.input(index)), none);
    return loop_.result(index);
  }

  /// `count` is the number of elements that the tensor holds, and its shape only counts with some.
  Collected buffered(Value* tensor, int64_t axis, Value* count) {
    Value* rows = move_axis(body_, tensor, axis, 0);
    const Shape shape = *body_.facts(rows).shape;
    const bool keeps_rows =
        is_buffer_row(body_.dims(), body_.facts(rows).type, std::span(shape).subspan(1));
    Value* piece = keeps_rows ? rows : flatten(body_, rows);
    // Reversing each piece, and then the whole, reverses the order of the pieces alone.
    Value* all = append_to_buffer(loop_, in_trip_order(body_, piece, in_reverse_));
    const auto in_order = [&outer = loop_.outer(), all, in_reverse = in_reverse_] {
      return in_trip_order(outer, all, in_reverse);
    };
    if (keeps_rows)
      return [=, &outer = loop_.outer()] { return move_axis(outer, in_order(), 0, axis); };
    Value* total = carry_numbers(
        1, [&](Value* before) { return add(body_, before, extent_of(body_, rows, 0)); });
    Value* last_shape = carry_numbers(std::ssize(shape), [&](Value* before) {
      if (body_.dims().is_positive(*body_.facts(count).scalar())) return shape_of(body_, rows);
      return where(body_, less(body_, 0, count), shape_of(body_, rows), before);
    });
    return [=, &outer = loop_.outer()] {
      std::vector<Value*> extents{total};
      for (const Dim dim : std::span(shape).subspan(1)) {
        const bool is_outer =
            outer.dims().level(dim) <= outer.depth() && outer.dims().is_nonnegative(dim);
        Value* known = is_outer ? value_of(outer, dim) : nullptr;
        extents.push_back(known ? known : gather(outer, last_shape, int64_t{std::ssize(extents)}));
      }
      return move_axis(outer, reshape(outer, in_order(), concat(outer, extents)), 0, axis);
    };
  }

  /// The tensor of each trip, stacked in the order of the list.
  Collected scan(Value* tensor, const std::optional<Shape>& shape = {}) {
    Value*& stacked = scans_[tensor];
    if (!stacked) stacked = loop_.scan(tensor, shape, {});
    return [&outer = loop_.outer(), stacked, in_reverse = in_reverse_] {
      return in_trip_order(outer, stacked, in_reverse);
    };
  }

  Collected scanned(Value* tensor, int64_t axis, Value* limit) {
    // The scan output brings the axis that an Unsqueeze would add on each trip.
    Value* item = input_of_made(tensor, "Unsqueeze");
    if (item && axis == 0 && body_.facts().integer(tensor->producer->input(1)) == 0)
      return scan(item);
    if (!limit) {
      return [&outer = loop_.outer(), stacked = scan(tensor), axis] {
        return join_trips(outer, stacked(), axis);
      };
    }
    const Collected padded = scan_padded(tensor, axis, limit);
    const Collected counts = scan_extent(tensor, axis);
    return [&outer = loop_.outer(), padded, counts, axis] {
      Value* stacked = padded();
      Value* steps = range(outer, extent_of(outer, stacked, axis + 1));
      Value* is_real = flatten(outer, less(outer, steps, counts()));
      return compress(outer, join_trips(outer, stacked, axis), is_real, axis);
    };
  }

  /// The tensor's extent on each trip, as a column.
  Collected scan_extent(Value* tensor, int64_t axis) {
    // A Packed list scans the shape of what it flattens anyway.
    Value* whole = body_.facts(tensor).rank() == 1 ? input_of_made(tensor, "Reshape") : nullptr;
    if (whole && layout_.rank > 0 && body_.facts(whole).rank() == layout_.rank) {
      return [&outer = loop_.outer(), shapes = scan(shape_of(body_, whole)), rank = *layout_.rank] {
        return unsqueeze(outer, products_of_rows(outer, shapes(), rank), 1);
      };
    }
    return [&outer = loop_.outer(), shapes = scan(shape_of(body_, tensor)), axis] {
      return gather(outer, shapes(), axis, 1);
    };
  }

  Collected scan_padded(Value* tensor, int64_t axis, Value* limit) {
    ++body_.workspace().tally.costs;
    Shape shape = *body_.facts(tensor).shape;
    shape[static_cast<size_t>(axis)] = *body_.facts(limit).scalar();
    std::vector<Value*> extents;
    for (size_t i = 0; i < shape.size(); ++i) {
      Value* steady = is_steady(shape[i]) && body_.dims().is_nonnegative(shape[i])
                          ? value_of(body_, shape[i])
                          : nullptr;
      extents.push_back(std::cmp_equal(i, axis) ? limit
                        : steady ? steady
                                 : extent_of(body_, tensor, static_cast<int64_t>(i)));
    }
    Value* padding =
        zeros(body_, body_.facts(tensor).type, concat(body_.outermost(extents), extents));
    Value* padded =
        body_.assume(slice(body_, concat(body_, {tensor, padding}, axis), axis, 0, limit), shape);
    return scan(padded, shape);
  }

  LoopBuilder& loop_;
  Builder& body_;
  const List& added_;
  bool in_reverse_;
  Elements elements_;
  JoinLayout layout_;
  std::unordered_map<const Value*, Value*> scans_;  // By what is scanned.
};

}  // namespace

void note_growth(Builder& b, const Value& sequence, std::string why) {
  ++b.workspace().tally.costs;
  b.journal().add_note(
      b.workspace().source,
      {"note.grows",
       fmt::format("the tensor that holds '{}' is copied on every trip", sequence.name),
       std::move(why),
       "the time is quadratic in the trips; with few of them, fix their number with --dim"});
}

std::function<List()> collect(LoopBuilder& loop, const List& added, bool in_reverse,
                              const std::optional<Demand>& demand, const Value& sequence) {
  if (is_surely_empty(added)) {
    return [&outer = loop.outer(), type = type_of(added)] { return slots_of(outer, {}, type); };
  }
  Collector collector(loop, added, in_reverse, demand);
  if (may_be_strings(type_of(added))) {
    note_growth(loop.body(), sequence, "onnxruntime loses strings in a scan output");
    return collector.as_growing();
  }
  if (std::function<List()> result = collector.as_one_scan()) return result;
  if (std::function<List()> result = collector.as_tensors()) return result;
  note_growth(loop.body(), sequence,
              "no limit is known on how much a trip adds, and the engine cannot take it in blocks");
  return collector.as_growing();
}

}  // namespace cleave::sequences
