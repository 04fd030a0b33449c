// Sizes for the inputs, from what the facts say about both models.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "verify/input_space.h"
#include "verify/survey.h"

namespace cleave::verification {

class Sizer {
 public:
  /// `pulse` is called between surveys, and may throw.
  Sizer(const InputSpace& space, const onnx::Document& first, const onnx::Document& second,
        std::function<void()> pulse)
      : space_(space), first_(first), second_(second), pulse_(std::move(pulse)) {}

  /// Of the first model.
  const Survey& survey_of(const Recipe& recipe);
  /// Sizes to start from, small ones first: different primes, equal sizes, and those of images and
  /// sounds.
  std::vector<Sizes> openings() const;
  /// The recipe with other sizes, at which the facts see nothing fail. Nothing if they see no
  /// failure now, or no cure. The `kept` dimensions do not change; with none, it looks much
  /// farther.
  std::optional<Recipe> repaired(Recipe recipe, const std::set<std::string>& kept);
  /// Changes of one dimension that bring some cut, slice or comparison to where it acts otherwise.
  std::vector<Sizes> edges(const Recipe& recipe);

 private:
  using Shapes = std::map<std::string, Extents>;

  Shapes shapes_of(const Recipe& recipe) const;
  std::optional<size_t> defect_of(const Recipe& recipe);
  std::vector<Edge> edges_of(const Recipe& recipe);
  /// Changes one dimension, or all but the leading ones, so that the first defect comes later.
  bool advance(Recipe& recipe, std::optional<size_t>& defect, const std::set<std::string>& kept);

  const InputSpace& space_;
  const onnx::Document& first_;
  const onnx::Document& second_;
  std::function<void()> pulse_;
  std::map<Shapes, Survey> surveys_;
  size_t nodes_ = 0;       ///< How many repairs have looked at,
  size_t node_limit_ = 0;  ///< and where the present one gives up.
};

}  // namespace cleave::verification
