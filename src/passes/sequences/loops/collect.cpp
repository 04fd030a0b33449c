#include "passes/sequences/loops/collect.h"

#include <fmt/format.h>

#include <algorithm>

#include "emit/ops.h"
#include "passes/sequences/forms/convert.h"

namespace cleave::sequences {
namespace {

/// One of a list's tensors, scanned. If it is padded, `shapes` holds each trip's real shape.
struct ScannedTensor {
  Value* stacked;
  Value* shapes;
  int64_t axis;
};

Value* in_trip_order(Builder& b, Value* stacked, bool in_reverse) {
  return in_reverse ? reverse(b, stacked) : stacked;
}

Value* join_trips(Builder& b, const ScannedTensor& scanned, bool in_reverse) {
  Value* stacked = in_trip_order(b, scanned.stacked, in_reverse);
  Value* joined = merge_axes(b, move_axis(b, stacked, 0, scanned.axis), scanned.axis);
  if (!scanned.shapes) return joined;
  Value* counts = gather(b, scanned.shapes, scanned.axis, 1);
  Value* steps = range(b, extent_of(b, stacked, scanned.axis + 1));
  Value* is_real = less(b, steps, in_trip_order(b, counts, in_reverse));
  return gather(b, joined, flatten(b, b.op("NonZero", {flatten(b, is_real)})), scanned.axis);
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
    Value* stacked =
        loop_.scan(tensors_of(added_).front(), shape_of_one(body_.dims(), elements_, 0), {});
    return [&outer = loop_.outer(), stacked, elements = elements_, in_reverse = in_reverse_] {
      return Joined{{Form::kStack, 0, elements.rank()},
                    elements,
                    &outer,
                    in_trip_order(outer, stacked, in_reverse)};
    };
  }

  std::function<List()> as_scans() {
    Joined part = convert(body_, added_, layout_, elements_);
    if (!fix_other_extents(part)) return nullptr;
    const std::vector<Value*> tensors = tensors_of(part);
    std::vector<Value*> limits;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Dim extent =
          (*body_.facts(tensors[i]).shape)[static_cast<size_t>(axis_of_tensor(part, i))];
      limits.push_back(is_steady(extent) ? nullptr : limit_of(extent));
      if (!is_steady(extent) && !limits.back()) return nullptr;
    }
    std::vector<ScannedTensor> scanned;
    scanned.reserve(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      scanned.push_back(scan_padded(tensors[i], axis_of_tensor(part, i), limits[i]));
    }
    return [&outer = loop_.outer(), scanned, part, in_reverse = in_reverse_] {
      std::vector<Value*> joined;
      joined.reserve(scanned.size());
      for (const ScannedTensor& tensor : scanned)
        joined.push_back(join_trips(outer, tensor, in_reverse));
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

  ScannedTensor scan_padded(Value* tensor, int64_t axis, Value* limit) {
    if (!limit) return {loop_.scan(tensor, std::nullopt, {}), nullptr, axis};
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
    return {loop_.scan(padded, shape, {}), loop_.scan(shape_of(body_, tensor), std::nullopt, {}),
            axis};
  }

  LoopBuilder& loop_;
  Builder& body_;
  const List& added_;
  bool in_reverse_;
  Elements elements_;
  JoinLayout layout_;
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
  if (std::function<List()> result = collector.as_scans()) return result;
  note_growth(loop.body(), sequence,
              "no limit is known on how much a trip adds, so it cannot be padded");
  return collector.as_growing();
}

}  // namespace cleave::sequences
