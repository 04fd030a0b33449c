// Normalizations, and recurrent and expert layers.
#include <algorithm>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void batch_normalization(Site& site) {
  same_shape(site);
  if (site.integer("spatial", 1) == 0) return;
  Dim channels = site.in(0).rank() >= 2 ? (*site.in(0).shape)[1]
                 : site.in(0).shape     ? 1
                                        : site.unknown();
  for (const size_t input : {1, 2, 3, 4}) {
    const Dim length = site.shape_of_rank(input, 1)[0];
    Site::require_same(channels, length);
    if (length.constant()) channels = length;
  }
  for (const size_t statistic : {1, 2}) {
    site.set_output(statistic, site.in(3).type, site.in(3).shape);
  }
}

/// The later outputs are statistics, with an extent of 1 from the axis on.
void layer_normalization(Site& site) {
  const bool has_mean = site.node.op == "LayerNormalization";
  site.set_output(0, site.in(has_mean ? 0 : 1).type, site.in(0).shape);
  const int64_t axis = site.integer("axis", -1);
  site.require_axis(axis);
  std::optional<Shape> statistics = site.in(0).shape;
  if (statistics) {
    const auto first = static_cast<ptrdiff_t>(site.axis(axis, statistics->size()));
    std::fill(statistics->begin() + first, statistics->end(), 1);
  }
  if (!has_mean) return;
  for (const size_t output : {1, 2})
    site.set_output(output, site.type("stash_type", kFloat32), statistics);
}

void group_normalization(Site& site) {
  site.require_rank(0, 2, kHighestRank);
  same_shape(site);
  const Dim channels = site.in(0).shape ? (*site.in(0).shape)[1] : site.unknown();
  const int64_t groups = site.integer("num_groups", 1);
  Site::require_multiple(channels, groups);
  for (const size_t input : {1, 2}) {
    Site::require_same(site.shape_of_rank(input, 1)[0], site.opset < 21 ? groups : channels);
  }
  // onnxruntime runs it as Reshapes, which cannot take an empty tensor.
  Site::require(!site.in(0).shape || std::ranges::count(*site.in(0).shape, 0) == 0);
}

void standardize(Site& site) {
  const Attribute* axes = site.node.find("axes");
  for (const int64_t axis : axes ? axes->integers : std::vector<int64_t>{0, 2, 3})
    site.require_axis(axis);
  same_shape(site);
}

/// The input and the skip are added first, and that sum is the last output.
template <size_t kSum>
void skip_normalization(Site& site) {
  same_shape(site);
  site.set_output(kSum, site.in(0).type, site.in(0).shape);
}

void embed_normalization(Site& site) {
  site.out().type = site.node.op == "EmbedLayerNormalization" ? site.in(2).type : kFloat32;
  const Shape words = site.shape_of_rank(0, 2);
  site.require_rank(1, 2);
  const Dim hidden = site.shape_of_rank(2, 2)[1];
  Site::require(hidden != 0);
  for (const size_t table : {3, 4}) Site::require_same(hidden, site.shape_of_rank(table, 2)[1]);
  for (const size_t list : {5, 6}) Site::require_same(hidden, site.shape_of_rank(list, 1)[0]);
  site.out().shape = {words[0], words[1], hidden};
  site.set_output(1, kInt32, Shape{words[0]});
  site.set_output(2, site.out().type, site.out().shape);
}

void split_gelu(Site& site) {
  Shape& shape = site.out().shape.emplace(site.shape_of_rank(0, 3));
  shape.back() = site.dims.div(shape.back(), 2);
}

void recurrent(Site& site) {
  const Shape input = site.shape_of_rank(0, 3);
  const std::optional<int64_t> stored = site.node.integer("hidden_size");
  const bool has_weights = site.node.is_standard() && site.in(2).rank() == 3;
  const Dim hidden = stored ? *stored : has_weights ? site.in(2).shape->back() : site.unknown();
  const Dim directions = site.text("direction", "") == "bidirectional" ? 2 : 1;
  const bool is_batch_first = site.integer("layout", 0) != 0;
  site.out().shape = is_batch_first ? Shape{input[0], input[1], directions, hidden}
                                    : Shape{input[0], directions, input[1], hidden};
  for (const size_t state : {1, 2}) {
    site.set_output(
        state, site.in(0).type,
        is_batch_first ? Shape{input[0], directions, hidden} : Shape{directions, input[1], hidden});
  }
}

}  // namespace

void add_network_rules(RuleTable& table) {
  table.add({"BatchNormalization"}, since(1), {batch_normalization});
  table.add({"GroupNormalization"}, since(18), {group_normalization});
  table.add({"InstanceNormalization"}, since(1), {same_shape});
  table.add({"MeanVarianceNormalization"}, since(9), {standardize});
  // onnxruntime has these in the standard domain at every opset.
  table.add({"LayerNormalization", "SimplifiedLayerNormalization"}, since(1),
            {layer_normalization});
  table.add({"RMSNormalization"}, since(23), {layer_normalization});
  table.add({"GRU", "LSTM", "RNN"}, since(7), {recurrent});

  table.add_microsoft({"GroupNorm", "MoE", "QMoE"}, {same_shape});
  table.add_microsoft({"SkipGroupNorm"}, {skip_normalization<1>});
  table.add_microsoft({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"},
                      {skip_normalization<3>});
  table.add_microsoft({"EmbedLayerNormalization", "QEmbedLayerNormalization"},
                      {embed_normalization});
  table.add_microsoft({"BiasSplitGelu"}, {split_gelu});
  table.add_microsoft({"DynamicQuantizeLSTM"}, {recurrent});
}

}  // namespace cleave::facts
