#include "verify/sizing.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "verify/add_once.h"

namespace cleave::verification {
namespace {

constexpr int64_t kPrimes[] = {3, 5, 2, 7, 11, 13};
constexpr int64_t kLadder[] = {8, 16, 32, 64, 128, 224, 256, 512, 1024, 4000, 16000};
constexpr int64_t kLargestSize = 1 << 26;

/// How many nodes repairs may look at: a far one, a near one, and all together.
constexpr size_t kNodesForFarRepair = 300'000;
constexpr size_t kNodesForNearRepair = 20'000;
constexpr size_t kNodesForAllRepairs = 1'000'000;
/// Each dimension whose edges are looked for costs a survey of both models.
constexpr size_t kMostNamesWithEdges = 16;

/// Those that an equality is likely to ask for: other sizes, and their sums and differences.
std::vector<int64_t> related_sizes(const Sizes& sizes) {
  constexpr size_t kMostRelated = 6;
  std::vector<int64_t> all;
  for (const auto& [name, size] : sizes) add_once(all, size);
  const std::vector<int64_t> given(
      all.begin(), all.begin() + static_cast<ptrdiff_t>(std::min(all.size(), kMostRelated)));
  for (const int64_t a : given) {
    for (const int64_t b : given) {
      for (const int64_t size : {a + b, a - b, a * b}) {
        if (size > 0 && size <= kLargestSize) add_once(all, size);
      }
    }
  }
  return all;
}

/// Upward from `from` first, as a window or a stride needs more, and then the rest.
std::vector<int64_t> sizes_to_try(const Sizes& sizes, int64_t from, bool is_far) {
  std::vector<int64_t> all = related_sizes(sizes);
  std::erase_if(all, [&](int64_t size) { return size == 1 || (is_far && size < from); });
  for (int64_t size = from + 1; size <= from + (is_far ? 32 : 8); ++size) add_once(all, size);
  add_once(all, 2 * from);
  // Images come in whole patches of 8, 14 or 16, and sounds in frames of 100 or 160.
  for (int64_t size = 32; is_far && size <= 3200; size += 2) {
    const bool is_round = size <= 1024 ? size % 8 == 0 || size % 14 == 0 : size % 100 == 0;
    if (size > from && is_round) add_once(all, size);
  }
  for (int64_t size = 4000; is_far && size <= 512'000; size *= 2) add_once(all, size);
  for (int64_t size = std::min<int64_t>(from - 1, 8); size > 0; --size) add_once(all, size);
  return all;
}

}  // namespace

Sizer::Shapes Sizer::shapes_of(const Recipe& recipe) const {
  Shapes shapes;
  for (size_t i = 0; i < space_.inputs.size(); ++i) {
    if (recipe.choices[i].is_given) shapes[space_.inputs[i].name] = space_.shape_of(recipe, i);
  }
  return shapes;
}

const Survey& Sizer::survey_of(const Recipe& recipe) {
  const auto [entry, is_new] = surveys_.try_emplace(shapes_of(recipe));
  if (is_new) {
    pulse_();
    entry->second = survey(first_, entry->first, false);
  }
  return entry->second;
}

std::vector<Sizes> Sizer::openings() const {
  std::vector<Sizes> all;
  const auto add = [&](int64_t leading, int64_t others) {
    Sizes sizes;
    for (const std::string& name : space_.leading_names) sizes[name] = leading;
    for (const std::string& name : space_.names) sizes.emplace(name, others);
    add_once(all, sizes);
  };
  Sizes& primes = all.emplace_back();
  for (const std::string& name : space_.names) {
    primes.emplace(name, kPrimes[primes.size() % std::size(kPrimes)]);
  }
  add(4, 4);
  add(1, 1);
  for (const int64_t size : kLadder) {
    add(2, size);
    add(1, size);
    if (size <= 32 || space_.names == space_.leading_names) add(size, size);
  }
  return all;
}

/// The second model comes after the first. Facts end at a sequence, so it often shows more.
std::optional<size_t> Sizer::defect_of(const Recipe& recipe) {
  pulse_();
  const Shapes shapes = shapes_of(recipe);
  size_t position = 0;
  for (const onnx::Document* document : {&first_, &second_}) {
    const Survey found = survey(*document, shapes, true);
    nodes_ += found.nodes + document->model().graph->initializers.size() + shapes.size();
    if (found.defect) return position + *found.defect;
    position += found.nodes;
  }
  return std::nullopt;
}

bool Sizer::advance(Recipe& recipe, std::optional<size_t>& defect,
                    const std::set<std::string>& kept) {
  struct Group {
    std::vector<std::string> names;
    std::vector<int64_t> sizes{};
  };
  std::vector<Group> groups(1);
  for (const std::string& name : space_.names) {
    if (kept.contains(name)) continue;
    if (std::ranges::count(space_.leading_names, name) == 0) groups[0].names.push_back(name);
    groups.push_back({{name}});
  }
  if (groups[0].names.size() < 2) groups.erase(groups.begin());
  size_t rounds = 0;
  for (Group& group : groups) {
    int64_t from = 0;
    for (const std::string& name : group.names) from = std::max(from, recipe.sizes.at(name));
    group.sizes = sizes_to_try(recipe.sizes, from, kept.empty());
    rounds = std::max(rounds, group.sizes.size());
  }
  for (size_t round = 0; round < rounds; ++round) {
    for (const Group& group : groups) {
      if (round >= group.sizes.size() || nodes_ > node_limit_) continue;
      Recipe changed = recipe;
      for (const std::string& name : group.names) changed.sizes[name] = group.sizes[round];
      const std::optional<size_t> later = defect_of(changed);
      if (later && later <= defect) continue;
      recipe = std::move(changed);
      defect = later;
      return true;
    }
  }
  return false;
}

std::optional<Recipe> Sizer::repaired(Recipe recipe, const std::set<std::string>& kept) {
  if (nodes_ > kNodesForAllRepairs || space_.names.empty()) return std::nullopt;
  node_limit_ = nodes_ + (kept.empty() ? kNodesForFarRepair : kNodesForNearRepair);
  std::optional<size_t> defect = defect_of(recipe);
  if (!defect) return std::nullopt;
  while (defect) {
    if (!advance(recipe, defect, kept)) return std::nullopt;
  }
  return recipe;
}

std::vector<Edge> Sizer::edges_of(const Recipe& recipe) {
  std::vector<Edge> edges = survey_of(recipe).edges;
  std::ranges::move(survey(second_, shapes_of(recipe), false).edges, std::back_inserter(edges));
  return edges;
}

std::vector<Sizes> Sizer::edges(const Recipe& recipe) {
  // An extent is taken to grow evenly with a dimension. Most strides divide this step.
  constexpr int64_t kStep = int64_t{64} * 105;
  const std::vector<Edge> near = edges_of(recipe);
  std::set<std::tuple<size_t, std::string, int64_t>> changes;  // The likelier targets come first.
  for (size_t n = 0; n < std::min(space_.names.size(), kMostNamesWithEdges); ++n) {
    const std::string& name = space_.names[n];
    Recipe larger = recipe;
    larger.sizes[name] += kStep;
    std::map<const Node*, int64_t> far;
    for (const Edge& edge : near.empty() ? near : edges_of(larger)) {
      if (edge.extent) far[edge.node] = *edge.extent;
    }
    for (const auto& [node, targets, extent] : near) {
      const bool has_slope = extent && far.contains(node);
      if (has_slope && far[node] <= *extent) continue;
      for (size_t rank = 0; rank < targets.size(); ++rank) {
        auto size = static_cast<double>(targets[rank]);
        if (has_slope) {
          const double slope =
              (static_cast<double>(far[node]) - static_cast<double>(*extent)) / kStep;
          size = static_cast<double>(recipe.sizes.at(name)) +
                 std::ceil((size - static_cast<double>(*extent)) / slope);
        }
        if (size >= 1 && size <= kLargestSize)
          changes.emplace(rank, name, static_cast<int64_t>(size));
      }
    }
  }
  std::vector<Sizes> all;
  std::set<Sizes> seen;
  for (const auto& [rank, name, size] : changes) {
    if (Sizes change{{name, size}}; seen.insert(change).second) all.push_back(std::move(change));
  }
  return all;
}

}  // namespace cleave::verification
