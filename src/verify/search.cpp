#include "verify/search.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "arrays/numbers.h"
#include "verify/draw.h"
#include "verify/seeds.h"
#include "verify/sizing.h"

namespace cleave::verification {
namespace {

using Outcome = Comparison::Outcome;

/// The estimated cost of all runs of the first model: about a second.
constexpr double kBudget = 1e9;
/// The estimate misses work whose size depends on data, so the clock has a say too. It
/// waits longer while stopping would fail a right model, which a busy machine must not cause.
constexpr std::chrono::seconds kLongestTime{5};
constexpr std::chrono::seconds kLongestTimeWithoutEvidence{15};
/// The cost of an element that is drawn, or sent back and compared.
constexpr double kCostOfElement = 16;
constexpr double kMostElements = 1 << 22;
/// However large the model, this many sets are compared if so many attempts can find them. It gets
/// more while an output has shown nothing.
constexpr int kFewestSets = 3;
constexpr int kFewestSetsWhileBlank = kFewestSets + kWaysOfReals;
constexpr int kFewestAttempts = 32;
constexpr int kMostAttempts = 640;
/// How many sets a small model gets: with only floats of fixed shapes, and otherwise.
constexpr int kSetsWhenRigid = 4;
constexpr int kSetsWhenFlexible = 64;
/// While something is not covered, the search goes on for this many attempts after its last find.
constexpr int kPatience = 128;
constexpr size_t kMostVariationsOfAKind = 8;
constexpr size_t kMostEdges = 48;

bool is_large(Reals reals) {
  using enum Reals;
  return reals == kPixels || reals == kRising || reals == kWide || reals == kAtThreshold;
}

class Search {
 public:
  Search(Comparison& comparison, const InputSpace& space, const onnx::Document& first,
         const onnx::Document& second, const VerifyOptions& options, const Progress& progress)
      : comparison_(comparison),
        space_(space),
        progress_(progress),
        sizer_(space, first, second, [this] { report(); }),
        dice_(options.seed),
        keeps_floats_small_(options.atol > 0),
        // A model with random operators is loaded again for each run.
        cost_factor_(has_random_operators(first.model()) ? 16 : 1) {
    for (const Input& input : space.inputs) {
      is_steered_ |= !input.value && !input.has_default &&
                     (input.is_list || !input.has_rank || !float_format(input.type));
      is_flexible_ |= input.may_be_left_out;
    }
    is_flexible_ |= is_steered_ || !space.names.empty();
  }

  void run() {
    if (!find_footing()) return;
    largest_share_ = 1.0 / 4;
    seek_evidence();
    const Recipe base = finds_.back();
    vary_sizes(base);
    vary_presence(base);
    const std::vector<Sizes> edges = is_spent() ? std::vector<Sizes>{} : sizer_.edges(base);
    for (size_t i = 0; i < std::min(edges.size(), kMostEdges); ++i) resize(base, edges[i]);
    vary_apart(base);
    last_find_ = attempts_;
    largest_share_ = 1.0 / 256;
    while (wants_more() && !is_spent()) {
      attempt(mutated(dice_.pick(dice_.one_in(3) ? finds_ : accepted_)));
    }
  }

 private:
  // The budget.

  int sets() const { return static_cast<int>(accepted_.size()); }
  int quota() const { return is_flexible_ ? kSetsWhenFlexible : kSetsWhenRigid; }

  void report() const {
    if (progress_) progress_(sets(), std::max(quota(), sets() + 1));
  }

  bool is_too_much(double share) const {
    const bool is_blank = comparison_.has_blank_outputs();
    const bool has_fewest = sets() >= (is_blank ? kFewestSetsWhileBlank : kFewestSets);
    return share > (is_blank ? 2 : 1) && (has_fewest || attempts_ >= kFewestAttempts);
  }

  bool is_spent() {
    const double estimate = spent_ + kCostOfElement * comparison_.elements_given();
    if (is_over_ || attempts_ >= kMostAttempts || is_too_much(estimate / kBudget)) return true;
    const auto time = comparison_.has_shown_anything() ? kLongestTime : kLongestTimeWithoutEvidence;
    if (!is_too_much(comparison_.time_taken() / time)) return false;
    comparison_.add_caveat("the clock ended the search, so a faster machine may try more inputs");
    return true;
  }

  bool wants_more() const {
    return sets() < quota() || (comparison_.has_gaps() && attempts_ < last_find_ + kPatience);
  }

  /// Sizes are passed over if they would take much of the budget and smaller ones are at hand.
  bool is_affordable(double cost, double elements) {
    if (attempts_ <= 1) usual_cost_ = cost;
    return cost <= 8 * usual_cost_ ||
           (cost <= kBudget * largest_share_ && elements <= kMostElements);
  }

  double count_elements(const Recipe& recipe) const {
    double elements = 0;
    for (size_t i = 0; i < space_.inputs.size(); ++i) {
      const Input& input = space_.inputs[i];
      if (!recipe.choices[i].is_given) continue;
      auto count =
          static_cast<double>(input.is_list ? input.length.value_or(recipe.choices[i].length) : 1);
      for (const int64_t extent : space_.shape_of(recipe, i)) count *= static_cast<double>(extent);
      elements += count;
    }
    return elements;
  }

  // Running.

  /// Whether the first model takes these inputs, which are new.
  bool attempt(Recipe recipe) {
    if (is_spent()) return false;
    ++attempts_;
    report();
    const Survey& survey = sizer_.survey_of(recipe);
    const double elements = count_elements(recipe);
    const double cost = survey.cost * cost_factor_ + kCostOfElement * elements;
    if (!is_affordable(cost, elements)) return false;
    // The facts are not trusted to spare a small model a run.
    if (survey.defect && cost > kBudget / 16 && attempts_ > 1) return false;
    if (keeps_floats_small_ && !accepted_.empty() && !comparison_.has_blank_outputs()) {
      for (size_t i = 0; i < recipe.choices.size(); ++i) {
        Reals& reals = recipe.choices[i].reals;
        if (is_large(reals)) reals = finds_.back().choices[i].reals;
      }
    }
    const Outcome outcome = comparison_.try_inputs(
        [&space = space_, recipe, hints = survey.hints] { return draw(space, recipe, hints); },
        true);
    is_over_ = outcome == Outcome::kStop;
    const bool is_taken = outcome == Outcome::kSame || outcome == Outcome::kSameAndNew;
    spent_ += cost / (is_taken ? 1 : 4);
    if (!is_taken) return false;
    if (accepted_.empty()) usual_cost_ = cost;
    if (accepted_.empty() || outcome == Outcome::kSameAndNew) {
      finds_.push_back(recipe);
      last_find_ = attempts_;
    }
    accepted_.push_back(recipe);
    return true;
  }

  /// Tries a recipe as it is, and then with the sizes that the facts suggest, which it keeps.
  bool attempt_or_repair(Recipe& recipe, const std::set<std::string>& kept) {
    if (attempt(recipe)) return true;
    if (is_spent()) return false;
    std::optional<Recipe> repaired = sizer_.repaired(recipe, kept);
    return repaired && attempt(recipe = *std::move(repaired));
  }

  // Finding inputs that run.

  /// Each way to draw integers gets its turn, on most of the inputs at once.
  bool attempt_other_contents(Recipe recipe) {
    for (int way = 0; way < (is_steered_ ? kWaysOfIntegers : 2); ++way) {
      for (size_t input = 0; input < space_.inputs.size(); ++input) {
        if (space_.inputs[input].has_default) continue;
        redraw(recipe, input);
        if (!dice_.one_in(4)) recipe.choices[input].integers = static_cast<Integers>(way);
      }
      if (attempt(recipe)) return true;
    }
    return false;
  }

  bool find_footing() {
    Recipe recipe;
    for (const Input& input : space_.inputs) {
      recipe.choices.push_back(
          {.is_given = !input.has_default || !input.may_be_left_out, .seed = dice_.bits()});
    }
    const std::vector<Sizes> openings = sizer_.openings();
    for (const Sizes& sizes : openings) {
      recipe.sizes = sizes;
      if (attempt_or_repair(recipe, {})) return true;
      if (!sizer_.survey_of(recipe).defect && attempt_other_contents(recipe)) return true;
    }
    while (!is_spent() && !space_.inputs.empty()) {
      recipe.sizes = openings[dice_.below(std::min<size_t>(openings.size(), 8))];
      if (attempt(mutated(mutated(recipe)))) return true;
    }
    return false;
  }

  static void set_reals(Recipe& recipe, Reals way) {
    for (Choice& choice : recipe.choices) choice.reals = way;
  }

  /// A detector finds nothing in the wrong kind of noise.
  void seek_evidence() {
    Recipe recipe = finds_.back();
    for (int way = 1; way < kWaysOfReals && comparison_.has_blank_outputs(); ++way) {
      set_reals(recipe, static_cast<Reals>(way));
      attempt(recipe);
    }
  }

  // Planned variations.

  Recipe reseeded(Recipe recipe) {
    for (Choice& choice : recipe.choices) choice.seed = dice_.bits();
    return recipe;
  }

  void resize(const Recipe& base, const Sizes& changes) {
    Recipe recipe = reseeded(base);
    std::set<std::string> kept;
    for (const auto& [key, size] : changes) {
      recipe.sizes[key] = size;
      kept.insert(key);
    }
    if (recipe.sizes == base.sizes || attempt_or_repair(recipe, kept) || !is_steered_) return;
    if (!attempt(reseeded(recipe))) attempt(reseeded(recipe));
  }

  /// All dimensions at once, as a large model gets few sets; then each by itself.
  void vary_sizes(const Recipe& base) {
    const auto all = [&](const auto& size_for) {
      Sizes sizes = base.sizes;
      for (auto& [name, size] : sizes) {
        size = size_for(size, std::ranges::count(space_.leading_names, name) > 0);
      }
      return sizes;
    };
    resize(base, all([](int64_t size, bool leads) { return leads ? size + 1 : 2 * size; }));
    for (const Reals way : {Reals::kUnit, Reals::kPixels, Reals::kNegative}) {
      Recipe recipe = reseeded(accepted_.back());
      set_reals(recipe, way);
      attempt(recipe);
    }
    resize(base, all([](int64_t size, bool leads) { return leads ? 1 : 3 * size + 1; }));
    resize(base, all([](int64_t, bool) { return int64_t{1}; }));
    resize(base, all([](int64_t size, bool leads) { return leads ? size : 32 * (size / 32 + 1); }));
    for (size_t i = 0; i < std::min(space_.names.size(), kMostVariationsOfAKind); ++i) {
      const std::string& name = space_.names[i];
      const int64_t size = base.sizes.at(name);
      for (const int64_t other : {size + 1, 2 * size, int64_t{1}}) resize(base, {{name, other}});
    }
  }

  /// Leaves optional inputs out, overrides defaults, and makes lists short and ragged.
  void vary_presence(const Recipe& base) {
    Recipe all_flipped = reseeded(base);
    size_t flipped = 0;
    for (size_t i = 0; i < space_.inputs.size(); ++i) {
      Recipe recipe = base;
      Choice& choice = recipe.choices[i];
      if (space_.inputs[i].may_be_left_out) {
        choice.is_given = all_flipped.choices[i].is_given = !choice.is_given;
        if (space_.inputs[i].has_default) all_flipped.choices[i].reals = Reals::kUnit;
        if (++flipped <= kMostVariationsOfAKind) attempt(recipe);
        choice = base.choices[i];
      }
      if (!space_.inputs[i].is_list) continue;
      for (size_t axis = 0; axis < std::min<size_t>(space_.inputs[i].axes.size(), 4); ++axis) {
        choice.ragged_axes = uint64_t{1} << axis;
        attempt(reseeded(recipe));
      }
      choice.ragged_axes = 0;
      choice.length = 1;
      attempt(recipe);
    }
    if (flipped > 1) attempt(all_flipped);
  }

  /// The axes that follow a name, a formula or a declaration, though nothing makes them.
  std::vector<const Axis*> followers() const {
    std::vector<const Axis*> axes;
    std::set<std::string> leaders;
    for (const Input& input : space_.inputs) {
      for (const Axis& axis : input.axes) {
        const bool is_free = std::ranges::count(space_.names, axis.name) > 0;
        if (!axis.fixed && !(is_free && leaders.insert(axis.name).second)) axes.push_back(&axis);
      }
    }
    return axes;
  }

  void vary_apart(const Recipe& base) {
    for (size_t i = 0; i < std::min(followers_.size(), kMostVariationsOfAKind); ++i) {
      const int64_t size = space_.size_of(*followers_[i], base.sizes);
      for (const int64_t other : {size + 3, size - 1}) {
        Recipe recipe = reseeded(base);
        recipe.sizes[followers_[i]->place] = std::max<int64_t>(other, 1);
        attempt(recipe);
      }
    }
  }

  // Random variations.

  void redraw(Recipe& recipe, size_t input) {
    Choice& choice = recipe.choices[input];
    choice.seed = dice_.bits();
    choice.reals = static_cast<Reals>(dice_.below(kWaysOfReals));
    choice.integers =
        dice_.one_in(4) ? Integers::kAsRead : static_cast<Integers>(dice_.below(kWaysOfIntegers));
    choice.anchor = dice_.bits();
    choice.shortfall = dice_.one_in(3) ? dice_.between(1, 4) : 0;
    if (dice_.one_in(2)) choice.rank = dice_.below(kHighestDrawnRank + 1);
    if (dice_.one_in(2)) choice.length = 1 + dice_.below(5);
    if (dice_.one_in(2)) choice.ragged_axes = dice_.one_in(2) ? 0 : dice_.bits() & dice_.bits();
  }

  int64_t other_size(int64_t size, const Sizes& sizes) {
    const int64_t neighbour = sizes.empty() ? size : dice_.pick(sizes).second;
    const int64_t others[] = {dice_.between(0, 3),
                              dice_.between(1, 8),
                              dice_.between(1, 8),
                              size + 1,
                              size - 1,
                              size / 2,
                              2 * size,
                              neighbour};
    return std::clamp<int64_t>(dice_.pick(others), 0, std::max<int64_t>(size, 64));
  }

  Recipe mutated(Recipe recipe) {
    if (space_.inputs.empty()) return recipe;
    if (dice_.one_in(2)) recipe = reseeded(recipe);
    do {
      const size_t kind = dice_.below(16);
      const size_t input = dice_.below(space_.inputs.size());
      if (kind < 6 && !space_.names.empty()) {
        int64_t& size = recipe.sizes[dice_.pick(space_.names)];
        size = other_size(size, recipe.sizes);
      } else if (kind == 6 && !followers_.empty()) {
        const Axis& axis = *dice_.pick(followers_);
        const int64_t size = other_size(space_.size_of(axis, recipe.sizes), recipe.sizes);
        if (recipe.sizes.erase(axis.place) == 0) recipe.sizes[axis.place] = size;
      } else if (kind < 10 && space_.inputs[input].may_be_left_out) {
        recipe.choices[input].is_given = !recipe.choices[input].is_given;
      } else {
        redraw(recipe, input);
      }
    } while (dice_.one_in(2));
    return recipe;
  }

  Comparison& comparison_;
  const InputSpace& space_;
  const Progress& progress_;
  Sizer sizer_;
  Dice dice_;
  bool keeps_floats_small_;  ///< An absolute tolerance is meant for floats of ordinary size.
  double cost_factor_;
  std::vector<const Axis*> followers_ = followers();
  bool is_steered_ = false;  ///< Whether contents are likely to decide if the model runs.
  bool is_flexible_ = false;

  std::vector<Recipe> accepted_;
  std::vector<Recipe> finds_;  ///< Those that showed something for the first time.
  int attempts_ = 0;
  int last_find_ = 0;
  double spent_ = 0;
  double usual_cost_ = 0;
  double largest_share_ = 8;  ///< Of the budget, for one set. It falls from stage to stage.
  bool is_over_ = false;
};

}  // namespace

void search(Comparison& comparison, const InputSpace& space, const onnx::Document& first,
            const onnx::Document& second, const VerifyOptions& options, const Progress& progress) {
  Search(comparison, space, first, second, options, progress).run();
}

}  // namespace cleave::verification
