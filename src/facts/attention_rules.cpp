// Attention, in its standard forms and in onnxruntime's.

#include "facts/rule.h"

namespace cleave::facts {
namespace {

/// An input as [batch, heads, length, width], whether or not its heads are packed.
Shape by_head(Site& site, size_t input, size_t rank, std::string_view heads_name) {
  Shape shape = site.shape_of_rank(input, rank);
  if (rank == 4) return shape;
  const int64_t heads = site.integer(heads_name, 0);
  Site::require_multiple(shape[2], heads);
  return {shape[0], heads, shape[1], site.dims.div(shape[2], heads)};
}

void attention(Site& site) {
  site.require_rank(0, 3, 4);
  if (!site.in(0).shape) return;
  Dims& dims = site.dims;
  const size_t rank = site.in(0).shape->size();
  const Shape query = by_head(site, 0, rank, "q_num_heads");
  Shape key = by_head(site, 1, rank, "kv_num_heads");
  Shape value = by_head(site, 2, rank, "kv_num_heads");
  site.out().shape = rank == 4 ? Shape{query[0], query[1], query[2], value[3]}
                               : Shape{query[0], query[2], dims.mul(query[1], value[3])};
  Site::require_same(key[2], value[2]);
  const Shape past_key = site.shape_of_rank(4, 4);
  const Shape past_value = site.shape_of_rank(5, 4);
  for (const size_t axis : {0, 1, 3}) {
    Site::require_same(key[axis], past_key[axis]);
    Site::require_same(value[axis], past_value[axis]);
  }
  Site::require_same(past_key[2], past_value[2]);
  if (site.has(4)) key[2] = dims.add(key[2], past_key[2]);
  site.set_output(1, site.in(0).type, Shape{query[0], key[1], key[2], query[3]});
  site.set_output(2, site.in(2).type, Shape{query[0], key[1], key[2], value[3]});
  const Shape scores{query[0], query[1], query[2], key[2]};
  site.set_output(3, site.in(0).type, scores);

  // Where onnxruntime has no kernel, it checks the products and sums that define the operator.
  Site::require_same(query[0], key[0]);
  Site::require_same(query[0], value[0]);
  Site::require_same(query[0], site.shape_of_rank(6, 1)[0]);
  Site::require_same(query[3], key[3]);
  Site::require_same(key[1], value[1]);
  if (key[1].constant()) Site::require_multiple(query[1], key[1].offset);
  site.require_rank(3, 1, 4);
  const Shape mask = site.in(3).shape.value_or(Shape{});
  for (size_t back = 2; back <= mask.size(); ++back) {
    const Dim extent = mask[mask.size() - back];
    if (extent != 1) Site::require_same(extent, scores[4 - back]);
  }
  if (!mask.empty()) Site::require_nonnegative(dims.sub(key[2], mask.back()));
}

void linear_attention(Site& site) {
  const bool has_value_heads = site.integer("v_num_heads", 0) > 0;
  const Shape query = by_head(site, 0, 3, "q_num_heads");
  const Shape value = by_head(site, 2, 3, has_value_heads ? "v_num_heads" : "kv_num_heads");
  site.require_rank(1, 3);
  site.require_rank(3, 4);
  site.out().shape = {query[0], query[2],
                      site.dims.mul(has_value_heads ? value[1] : query[1], value[3])};
  site.set_output(1, site.in(3).type, Shape{query[0], value[1], query[3], value[3]});
  site.set_output(2, site.in(3).type, Shape{query[0], query[2], value[1], query[3], value[3]});
}

void rotary_embedding(Site& site) {
  site.require_rank(0, 3, 4);
  if (site.node.is_standard() && site.in(0).rank() == 3) Site::require(site.node.find("num_heads"));
  same_shape(site);
}

/// The input is projected to queries, keys and values by one matrix.
void projected_attention(Site& site) {
  const bool is_quantized = site.node.op == "QAttention";
  if (is_quantized) site.out().type = site.in(2).type;
  Shape& shape = site.out().shape.emplace(site.shape_of_rank(0, 3));
  site.require_rank(2, 1);
  site.require_rank(is_quantized ? 8 : 4, 5);
  shape.back() = site.dims.div(site.shape_of_rank(1, 2)[1], 3);
  if (const Attribute* widths = site.node.find("qkv_hidden_sizes")) {
    Site::require(widths->integers.size() == 3);
    shape.back() = widths->integers.back();
  }
  site.set_output(1, site.out().type, site.unknown(5));
}

/// The caches' lengths depend on whether the caller shares their buffers.
void set_caches(Site& site, size_t past, Dim batch, Dim heads) {
  for (const size_t cache : {0, 1}) {
    site.require_rank(past + cache, 4);
    if (!site.has(past + cache)) continue;
    site.set_output(1 + cache, site.in(past + cache).type,
                    Shape{batch, heads, site.unknown(), site.unknown()});
  }
}

void multi_head_attention(Site& site) {
  Dims& dims = site.dims;
  if (!site.in(0).shape) return;
  const Shape& query = *site.in(0).shape;
  Site::require(query.size() == 3 || query.size() == 5);
  site.require_rank(2, 3, 4);
  Dim width = site.unknown();
  if (query.size() == 5) {
    width = dims.mul(query[2], query[4]);
  } else if (site.in(2).shape) {
    const Shape& value = *site.in(2).shape;
    width = value.size() == 3 ? value[2] : dims.mul(value[1], value[3]);
  }
  site.out().shape = {query[0], query[1], width};
  set_caches(site, 6, query[0], site.integer("num_heads", 0));
  // The kernel sizes the values' cache by the new values, and load-time inference by the past.
  if (site.in(7).shape) {
    Site::require_same(width, dims.mul((*site.in(7).shape)[1], site.in(7).shape->back()));
  }
}

void group_query_attention(Site& site) {
  Dims& dims = site.dims;
  Shape& shape = site.out().shape.emplace(site.shape_of_rank(0, 3));
  site.require_rank(2, 3);
  const Dim heads = site.integer("num_heads", 0);
  const Dim shared_heads = site.integer("kv_num_heads", 0);
  if (!site.has(1)) {  // The keys and values follow the queries.
    const Dim all_heads = dims.add(heads, dims.mul(shared_heads, 2));
    Site::require_multiple(shape.back(), all_heads.offset);
    shape.back() = dims.mul(dims.div(shape.back(), all_heads), heads);
  }
  set_caches(site, 3, shape[0], shared_heads);
}

}  // namespace

void add_attention_rules(RuleTable& table) {
  table.add({"Attention"}, since(23), {attention});
  table.add({"LinearAttention"}, since(27), {linear_attention});
  table.add({"RotaryEmbedding"}, since(23), {rotary_embedding});

  table.add_microsoft({"Attention", "QAttention"}, {projected_attention, {6}});
  table.add_microsoft({"MultiHeadAttention"}, {multi_head_attention, {8}});
  table.add_microsoft({"GroupQueryAttention"}, {group_query_attention, {5, 6}});
  table.add_microsoft({"RotaryEmbedding"}, {rotary_embedding});
}

}  // namespace cleave::facts
