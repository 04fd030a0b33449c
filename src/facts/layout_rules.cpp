// Operators that move elements without looking at them.
#include <fmt/format.h>

#include <algorithm>

#include "facts/rule.h"
#include "facts/split_node.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void transpose(Site& site) {
  const Attribute* order = site.node.find("perm");
  if (!site.in(0).shape) {
    if (order) site.out().shape = site.unknown(order->integers.size());
    return;
  }
  const Shape& input = *site.in(0).shape;
  Shape& shape = site.out().shape.emplace(input.rbegin(), input.rend());
  if (!order) return;
  site.same(std::ssize(order->integers), std::ssize(input));
  for (size_t i = 0; i < input.size(); ++i) {
    shape[i] = input[site.axis(order->integers[i], input.size())];
  }
}

using Parts = std::vector<const Facts*>;

bool is_filled(const Dims& dims, const Facts& part) {
  return part.shape &&
         std::ranges::all_of(*part.shape, [&](Dim dim) { return dims.is_positive(dim); });
}

bool is_empty(const Facts* part) { return part->shape && std::ranges::count(*part->shape, 0) > 0; }

/// The rank is that of a filled part. An empty part may have a higher one, never a lower.
std::optional<size_t> joined_rank(Site& site, const Parts& parts, const Parts& filled) {
  for (const Facts* part : filled) {
    if (part->rank() == filled.front()->rank()) continue;
    throw Contradiction{
        fmt::format("Concat: the ranks {} and {} differ", *filled.front()->rank(), *part->rank())};
  }
  std::optional<size_t> rank;
  bool are_all_known = true;
  for (const Facts* part : parts) {
    Site::require(!rank || !part->shape || rank == part->rank());
    if (part->shape) rank = part->rank();
    are_all_known = are_all_known && part->shape;
  }
  if (!rank) return std::nullopt;
  const int64_t axis = site.integer("axis", 0);
  const size_t index = site.axis(axis, *rank);
  const bool is_lowest_possible = index == (axis < 0 ? 0 : *rank - 1);
  return are_all_known || !filled.empty() || is_lowest_possible ? rank : std::nullopt;
}

/// The extent along an axis that is not the joined one.
Dim shared_extent(Site& site, const Parts& parts, const Parts& filled, size_t axis) {
  std::optional<Dim> shared;
  for (const Facts* part : filled) {
    shared = site.same(shared.value_or((*part->shape)[axis]), (*part->shape)[axis]);
  }
  Shape extents;
  for (const Facts* part : parts)
    extents.push_back(part->shape ? (*part->shape)[axis] : site.unknown());
  if (!shared && std::ranges::count(extents, extents.front()) == std::ssize(extents))
    return extents.front();
  if (!shared) {
    Dim largest = extents.front();
    for (const Dim extent : extents) largest = site.dims.max(largest, extent);
    shared = site.dims.extent(site.shape_level, largest);
  }
  // Load-time inference takes a number from any part, and refuses two that differ.
  const bool may_know_more = std::ranges::any_of(
      extents, [&](Dim dim) { return !dim.constant() && site.dims.deciding_names(dim).empty(); });
  std::erase_if(extents, [](Dim dim) { return !dim.constant(); });
  if (extents.empty() || site.load_check == LoadCheck::kRejects) return *shared;
  if (std::ranges::count(extents, extents.front()) != std::ssize(extents)) {
    site.load_check = LoadCheck::kRejects;
  } else if (shared != extents.front()) {
    const bool may_clash = may_know_more && std::ranges::any_of(parts, is_empty);
    site.load_check = may_clash ? LoadCheck::kRejects : LoadCheck::kMisjudges;
  }
  return *shared;
}

/// onnxruntime does not check the shape of an empty part, and PyTorch exports rely on that. The
/// other extents are those of the first part that is filled, or else of the first part.
void join(Site& site, const Parts& parts) {
  Parts filled;
  for (const Facts* part : parts) {
    if (site.out().type == kUndefined) site.out().type = part->type;
    if (is_filled(site.dims, *part)) filled.push_back(part);
  }
  // Load-time inference may know a shape that we do not, and hold it against an empty part.
  const auto is_unknown = [](const Facts* part) { return !part->shape; };
  if (std::ranges::any_of(parts, is_empty) && std::ranges::any_of(parts, is_unknown)) {
    site.load_check = LoadCheck::kRejects;
  }
  const std::optional<size_t> rank = joined_rank(site, parts, filled);
  if (!rank) return;
  const size_t axis = site.axis(site.integer("axis", 0), *rank);
  Dim total = 0;
  for (const Facts* part : parts) {
    total = site.dims.add(total,
                          part->shape ? (*part->shape)[axis] : site.dims.extent(part->shape_level));
  }
  Shape& shape = site.out().shape.emplace();
  for (size_t i = 0; i < *rank; ++i)
    shape.push_back(i == axis ? total : shared_extent(site, parts, filled, i));
}

void concat(Site& site) {
  Parts parts;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) parts.push_back(&site.in(i));
  join(site, parts);
  std::vector<Dim> contents;
  for (const Facts* part : parts) {
    if (!part->contents || contents.size() > kMostTracked) return;
    contents.insert(contents.end(), part->contents->begin(), part->contents->end());
  }
  site.out().contents = std::move(contents);
}

/// The inputs are the output's scale and zero point, then each part with its own.
void quantized_concat(Site& site) {
  site.out().type = site.in(1).type;
  Parts parts;
  for (size_t i = 2; i < site.node.inputs.size(); i += 3) parts.push_back(&site.in(i));
  join(site, parts);
}

/// The extent of each piece, by the split rules where they have what they need.
std::vector<Dim> piece_extents(Site& site, Dim extent) {
  const SplitNode node(site.node, site.opset, site.inference);
  const Split op = node.as_split();
  const size_t count = site.outputs.size();
  if (node.is_resolvable() && extent.constant()) {
    const Result<Pieces> pieces = resolve_pieces(op, extent.offset);
    Site::require(static_cast<bool>(pieces));
    const std::vector<int64_t> sizes = pieces->sizes();
    return {sizes.begin(), sizes.end()};
  }
  if (op.split) {
    if (op.split->values && op.split->values->size() == count)
      return {op.split->values->begin(), op.split->values->end()};
    const std::optional<std::vector<Dim>>& sizes = site.in(1).contents;
    return sizes && sizes->size() == count ? *sizes : site.unknown(count);
  }
  Dims& dims = site.dims;
  const int64_t parts = std::ssize(site.outputs);
  if (!op.num_outputs) return Shape(count, dims.div(extent, parts));
  if (op.num_outputs != parts) return site.unknown(count);
  Shape sizes(count, dims.ceil_div(extent, parts));
  sizes.back() = dims.max(dims.sub(extent, dims.mul(sizes.front(), parts - 1)), 0);
  return sizes;
}

void split(Site& site) {
  const Facts& input = site.in(0);
  for (Facts& piece : site.outputs) piece.type = input.type;
  if (!input.shape) return;
  const size_t axis = site.axis(site.integer("axis", 0), input.shape->size());
  const std::vector<Dim> extents = piece_extents(site, (*input.shape)[axis]);
  std::span<const Dim> rest;
  if (input.contents) rest = *input.contents;
  for (size_t i = 0; i < extents.size(); ++i) {
    Facts& piece = site.outputs[i];
    piece.shape = input.shape;
    (*piece.shape)[axis] = extents[i];
    const auto size = static_cast<uint64_t>(extents[i].constant().value_or(-1));
    if (size <= rest.size()) piece.contents.emplace(rest.begin(), rest.begin() + extents[i].offset);
    rest = rest.subspan(std::min<uint64_t>(size, rest.size()));
  }
}

void pad(Site& site) {
  if (!site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  site.out().shape = site.unknown(shape.size());
  const std::optional<std::vector<Dim>> pads = site.dims_in("pads", 1);
  const std::optional<std::vector<size_t>> axes = site.axes(site.list("axes", 3), shape.size());
  site.require_rank(1, 1);
  Site::require(site.in(3).type != kInt32);  // Allowed, but load-time inference cannot read it.
  if (!axes || !pads) return;
  Site::require(pads->size() == 2 * axes->size());
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = shape[(*axes)[i]];
    dim = site.dims.add(dim, site.dims.add((*pads)[i], (*pads)[i + axes->size()]));
    Site::require_nonnegative(dim);
  }
  site.out().shape = shape;
}

void move_blocks(Site& site) {
  Dims& dims = site.dims;
  const Shape input = site.shape_of_rank(0, 4);
  const Dim block = site.integer("blocksize", 1);
  const Dim area = dims.mul(block, block);
  if (site.node.op == "DepthToSpace") {
    Site::require_multiple(input[1], area.offset);
    site.out().shape = {input[0], dims.div(input[1], area), dims.mul(input[2], block),
                        dims.mul(input[3], block)};
    return;
  }
  for (const size_t axis : {2, 3}) Site::require_multiple(input[axis], block.offset);
  site.out().shape = {input[0], dims.mul(input[1], area), dims.div(input[2], block),
                      dims.div(input[3], block)};
}

void center_crop_pad(Site& site) {
  site.require_rank(1, 1);
  if (!site.in(0).shape) return;
  Shape shape = *site.in(0).shape;
  const Attribute* listed = site.node.find("axes");
  const std::vector<size_t> axes =
      *site.axes(listed ? listed->integers : std::vector<int64_t>{}, shape.size());
  const Shape sizes = site.shape_in(1).value_or(site.unknown(axes.size()));
  Site::require(sizes.size() == axes.size());
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  site.out().shape = shape;
}

/// Pack and Unpack, which change the extent of one axis.
void repack(Site& site) {
  const bool packs = site.node.op == "Pack";
  site.set_output(0, site.type("output_type", kUint8), site.in(0).shape);
  site.require_rank(1, 0);
  if (!site.out().shape) return;
  Dim& dim = (*site.out().shape)[site.axis(site.integer("axis", -1), site.out().shape->size())];
  const std::optional<int64_t> bits = site.node.integer("bits");
  const int64_t word_bits = site.out().type == kUint32 ? 32 : 8;
  dim = packs && bits > 0 ? site.dims.ceil_div(site.dims.mul(dim, *bits), word_bits)
                          : site.extent_in(1);
}

}  // namespace

void add_layout_rules(RuleTable& table) {
  table.add({"Transpose"}, since(1), {transpose});
  table.add({"Concat"}, since(4), {concat});
  table.add({"Split"}, since(1), {split, {1}});
  table.add({"Pad"}, since(2), {pad, {1, 3}});
  table.add({"CenterCropPad"}, since(18), {center_crop_pad, {1}});
  table.add({"DepthToSpace", "SpaceToDepth"}, since(1), {move_blocks});
  table.add({"Pack", "Unpack"}, since(29), {repack, {1}});
  table.add_microsoft({"QLinearConcat"}, {quantized_concat});
}

}  // namespace cleave::facts
