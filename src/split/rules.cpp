#include "cleave/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "base/checked.h"
#include "base/text.h"

namespace cleave {
namespace {

constexpr int64_t kSizesBecomeInput = 13;
constexpr int64_t kNumOutputsAppears = 18;

bool any_negative(std::span<const int64_t> values) {
  return std::any_of(values.begin(), values.end(), [](int64_t value) { return value < 0; });
}

Status check_sizes(const SplitArgument& split) {
  if (split.values && any_negative(*split.values)) {
    return Diagnostic{"split.negative-size",
                      fmt::format("the sizes {} include a negative one", list_text(*split.values)),
                      "each size is the extent of a piece; -1 does not mean \"the rest\"",
                      "write out every size"};
  }
  return {};
}

Diagnostic wrong_rank(const SplitArgument& split, std::string_view allowed) {
  return {"split.sizes-rank", fmt::format("'split' has rank {}", split.rank),
          fmt::format("this operator takes {}", allowed),
          split.rank == 0 ? "pass the sizes as a 1-D list, or a number of pieces as num_outputs"
                          : "pass the sizes as a 1-D list"};
}

Diagnostic wrong_type(const SplitArgument& split, std::string_view allowed) {
  return {"split.sizes-type", fmt::format("'split' holds {} values", name_of(split.type)),
          fmt::format("this operator takes {}", allowed), "cast 'split' to int64"};
}

Diagnostic unknown_sizes() {
  return {"split.sizes-unknown", "'split' has no values", "the pieces depend on them",
          "set the values before resolving the operator"};
}

Status check_split_argument(const SplitArgument& split, int64_t opset) {
  if (split.is_attribute && opset >= kSizesBecomeInput) {
    return Diagnostic{
        "split.sizes-attribute", fmt::format("Split has a 'split' attribute at opset {}", opset),
        "opset 13 replaced the attribute with an input", "pass the sizes as the second input"};
  }
  if (!split.is_attribute && opset < kSizesBecomeInput) {
    return Diagnostic{"split.sizes-input",
                      fmt::format("Split has a 'split' input at opset {}", opset),
                      "before opset 13 the sizes are an attribute",
                      "use the 'split' attribute, or opset 13 or later"};
  }
  if (split.rank != 1) return wrong_rank(split, "a list with one size for each output");
  if (split.type != ElementType::kInt64) return wrong_type(split, "int64 sizes only");
  return check_sizes(split);
}

/// The number of pieces that the arguments ask for, if they say.
std::optional<int64_t> requested_count(const Split& op) {
  if (op.split && op.split->values) return static_cast<int64_t>(op.split->values->size());
  return op.num_outputs;
}

Status check_size_source(const Split& op) {
  if (op.num_outputs && op.opset < kNumOutputsAppears) {
    return Diagnostic{
        "split.num-outputs-opset", fmt::format("Split has 'num_outputs' at opset {}", op.opset),
        "the attribute appears in opset 18", "remove it for equal parts, or give explicit sizes"};
  }
  if (op.split && op.num_outputs) {
    return Diagnostic{"split.both-sources", "Split has both sizes and 'num_outputs'",
                      "they are two ways to say where the cuts are, and ONNX allows only one",
                      "remove one of them"};
  }
  if (!op.split && !op.num_outputs && (op.opset >= kNumOutputsAppears || !op.output_count)) {
    return Diagnostic{"split.no-source", "Split has neither sizes nor 'num_outputs'",
                      "nothing says where the cuts are", "give one of them"};
  }
  return op.split ? check_split_argument(*op.split, op.opset) : Status{};
}

Result<Pieces> listed_pieces(std::span<const int64_t> sizes, int64_t extent) {
  const std::optional<int64_t> sum = checked_sum(sizes);
  if (sum == extent) return Pieces::listed(sizes);
  return Diagnostic{
      "split.sum-mismatch",
      fmt::format("the sizes {} add up to {}, but the axis has extent {}", list_text(sizes),
                  sum ? fmt::format("{}", *sum) : "more than 2^63", extent),
      "the pieces must cover the axis exactly",
      fmt::format("give sizes that add up to {}, or check the axis", extent)};
}

Result<Pieces> equal_pieces(int64_t count, int64_t extent) {
  if (extent % count == 0) return Pieces::regular(count, extent / count, extent);
  return Diagnostic{
      "split.not-divisible", fmt::format("an axis of {} has no {} equal parts", extent, count),
      "a Split with neither sizes nor 'num_outputs' cuts equal parts", "give explicit sizes"};
}

Result<Pieces> pieces_with_short_last(int64_t count, int64_t extent) {
  const int64_t size = ceil_div(extent, count);
  const std::optional<int64_t> before_last = checked_mul(size, count - 1);
  if (before_last && *before_last <= extent) return Pieces::regular(count, size, extent);
  return Diagnostic{"split.too-many-outputs",
                    fmt::format("an axis of {} cannot be cut with num_outputs={}", extent, count),
                    fmt::format("only the last piece may be short, and {} pieces of {} already "
                                "pass the end",
                                count - 1, size),
                    "give explicit sizes, or ask for fewer outputs"};
}

template <typename Op>
Result<Cut> resolve_cut(const Op& op, std::span<const int64_t> shape, bool keep_axis) {
  if (any_negative(shape)) {
    return Diagnostic{"split.negative-extent",
                      fmt::format("the shape {} has a negative extent", list_text(shape)),
                      "a split needs the actual shape", "replace placeholders with real extents"};
  }
  const Result<size_t> axis = resolve_axis(op.axis, shape.size());
  if (!axis) return axis.error();
  Result<Pieces> pieces = resolve_pieces(op, shape[*axis]);
  if (!pieces) return pieces.error();
  return Cut{*axis, keep_axis, *std::move(pieces)};
}

Status check_type(std::string_view op, int64_t opset, int64_t bfloat16_since, ElementType type) {
  const bool is_original = type >= ElementType::kFloat32 && type <= ElementType::kComplex128;
  if (is_original || (type == ElementType::kBfloat16 && opset >= bfloat16_since)) return {};
  return Diagnostic{
      "split.element-type", fmt::format("{} at opset {} is given {}", op, opset, name_of(type)),
      fmt::format("ONNX admits bfloat16 here from opset {}, and no 8-bit float or sub-byte type",
                  bfloat16_since),
      "cast to a wider type before the split"};
}

}  // namespace

Status check(const Split& op) {
  if (op.opset < 2) {
    return Diagnostic{"split.unsupported-opset", fmt::format("Split is at opset {}", op.opset),
                      "Split-1 takes its sizes as floats, and no runtime implements it",
                      "convert the model to opset 2 or later"};
  }
  if (Status status = check_size_source(op); !status) return status;
  const std::optional<int64_t> requested = requested_count(op);
  if (requested && op.output_count && *requested != *op.output_count) {
    return Diagnostic{
        "split.count-mismatch",
        fmt::format("Split asks for {} pieces but has {} outputs", *requested, *op.output_count),
        "each piece goes to one output", "make the two counts agree"};
  }
  if (const int64_t count = requested.value_or(op.output_count.value_or(1)); count < 1) {
    return Diagnostic{"split.no-pieces", fmt::format("Split asks for {} pieces", count),
                      "a Split has at least one output", "ask for one piece or more"};
  }
  return {};
}

Status check(const SplitToSequence& op) {
  if (op.opset < 11) {
    return Diagnostic{"split.unsupported-opset",
                      fmt::format("SplitToSequence is at opset {}", op.opset),
                      "sequences appear in opset 11", "convert the model to opset 11 or later"};
  }
  if (!op.split) return {};
  const SplitArgument& split = *op.split;
  if (split.rank > 1) return wrong_rank(split, "a scalar chunk size or a list of sizes");
  if (split.type != ElementType::kInt64 && split.type != ElementType::kInt32) {
    return wrong_type(split, "int32 or int64 sizes");
  }
  if (split.rank == 1) return check_sizes(split);
  if (split.values && (split.values->size() != 1 || split.values->front() < 1)) {
    return Diagnostic{
        "split.bad-chunk-size", fmt::format("the chunk size is {}", fmt::join(*split.values, ", ")),
        "a scalar 'split' is the size of each piece, so it must be one positive number",
        "use a chunk size of 1 or more, or a list of sizes"};
  }
  return {};
}

Result<size_t> resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis >= -count && axis < count) return static_cast<size_t>(axis < 0 ? axis + count : axis);
  return Diagnostic{
      "split.bad-axis", fmt::format("axis {} does not exist at rank {}", axis, rank),
      rank == 0 ? "a scalar has no axis" : fmt::format("axes run from {} to {}", -count, count - 1),
      rank == 0 ? "give the tensor at least one dimension" : "choose one of those"};
}

Result<Pieces> resolve_pieces(const Split& op, int64_t extent) {
  if (const Status status = check(op); !status) return status.error();
  if (op.num_outputs) return pieces_with_short_last(*op.num_outputs, extent);
  if (!op.split) return equal_pieces(*op.output_count, extent);
  if (!op.split->values) return unknown_sizes();
  return listed_pieces(*op.split->values, extent);
}

Result<Pieces> resolve_pieces(const SplitToSequence& op, int64_t extent) {
  if (const Status status = check(op); !status) return status.error();
  if (!op.split) return Pieces::regular(extent, 1, extent);
  if (!op.split->values) return unknown_sizes();
  if (op.split->rank == 1) return listed_pieces(*op.split->values, extent);
  const int64_t chunk = op.split->values->front();
  return Pieces::regular(ceil_div(extent, chunk), chunk, extent);
}

Result<Cut> resolve(const Split& op, std::span<const int64_t> shape) {
  return resolve_cut(op, shape, true);
}

Result<Cut> resolve(const SplitToSequence& op, std::span<const int64_t> shape) {
  return resolve_cut(op, shape, keeps_axis(op));
}

Status check_element_type(const Split& op, ElementType type) {
  return check_type("Split", op.opset, 13, type);
}

Status check_element_type(const SplitToSequence& op, ElementType type) {
  return check_type("SplitToSequence", op.opset, 24, type);
}

}  // namespace cleave
