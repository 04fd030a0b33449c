// The operators of ai.onnx.ml: encoders, linear models, support vectors and trees.
#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

void to_floats(Site& site) { site.set_output(0, kFloat32, site.in(0).shape); }

/// The first versions map strings to integers and back; later ones list their values.
void encode(Site& site) {
  const ElementType from = site.in(0).type;
  ElementType type = from == kString ? kInt64 : from == kInt64 ? kString : kUndefined;
  if (site.node.find("values_strings")) type = kString;
  if (site.node.find("values_int64s")) type = kInt64;
  if (site.node.find("values_floats")) type = kFloat32;
  if (const Attribute* values = site.node.find("values_tensor")) {
    type = values->tensors.empty() ? kUndefined : values->tensors.front()->type;
  }
  site.set_output(0, type, site.in(0).shape);
}

void one_hot(Site& site) {
  to_floats(site);
  if (!site.out().shape) return;
  const Attribute* numbers = site.node.find("cats_int64s");
  const Attribute* words = site.node.find("cats_strings");
  Site::require(!numbers != !words);
  site.out().shape->push_back(numbers ? std::ssize(numbers->integers) : words->list_size);
}

/// A list of features is one row to the kernels, and not always to load-time inference.
Dim rows(Site& site) {
  if (site.in(0).rank() == 2) return site.in(0).shape->front();
  site.load_check = LoadCheck::kMisjudges;
  return site.unknown();
}

void regress(Site& site) {
  const std::optional<int64_t> stated = site.node.op == "LinearRegressor"
                                            ? site.integer("targets", 1)
                                            : site.node.integer("n_targets");
  const ElementType type = site.node.op == "TreeEnsemble" ? site.in(0).type : kFloat32;
  const Dim targets = site.node.op == "SVMRegressor" ? 1 : stated ? *stated : site.unknown();
  site.set_output(0, type, Shape{rows(site), targets});
}

/// With one or two classes, the number of scores depends on the other attributes.
void classify(Site& site) {
  const Attribute* words = site.node.find("classlabels_strings");
  const Attribute* numbers = site.node.find("classlabels_int64s");
  if (!numbers) numbers = site.node.find("classlabels_ints");
  const bool has_words = words && words->list_size > 0;
  const int64_t classes = has_words ? words->list_size
                          : numbers ? std::ssize(numbers->integers)
                                    : 0;
  const bool scores_each = site.node.op == "TreeEnsembleClassifier" && classes > 2;
  const Dim count = rows(site);
  site.set_output(0, has_words ? kString : kInt64, Shape{count});
  site.set_output(1, kFloat32, Shape{count, scores_each ? classes : site.unknown()});
}

void extract_features(Site& site) {
  // The kernel makes a row of a list, and load-time inference does not.
  if (site.in(0).rank() < 2) {
    site.load_check = LoadCheck::kMisjudges;
    return;
  }
  const std::optional<Shape>& indices = site.in(1).shape;
  same_shape(site);
  site.out().shape->back() = indices ? site.dims.product(*indices) : site.unknown();
}

}  // namespace

void add_classical_rules(RuleTable& table) {
  table.add_classical({"Binarizer", "Imputer"}, {same_shape});
  table.add_classical({"Normalizer", "Scaler"}, {to_floats});
  table.add_classical({"CategoryMapper", "LabelEncoder"}, {encode});
  table.add_classical({"OneHotEncoder"}, {one_hot});
  table.add_classical({"LinearRegressor", "SVMRegressor", "TreeEnsemble", "TreeEnsembleRegressor"},
                      {regress});
  table.add_classical({"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}, {classify});
  table.add_classical({"ArrayFeatureExtractor"}, {extract_features});
}

}  // namespace cleave::facts
