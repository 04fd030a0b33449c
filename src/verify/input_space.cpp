#include "verify/input_space.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/refusal.h"
#include "base/text.h"
#include "verify/flat_lists.h"

namespace cleave::verification {
namespace {

using FixedExtents = std::vector<std::optional<int64_t>>;

/// What the second model's input of this name and the pins say about a shape, if anything.
std::optional<FixedExtents> fixed_extents(const std::string& key, const std::vector<Port>& second,
                                          const Pins& pins) {
  std::optional<FixedExtents> enforced;
  const Port* port = find_port(second, key);
  if (port && !port->declaration->type.is_sequence && port->declaration->type.shape) {
    enforced.emplace();
    for (const StoredDim& dim : *port->declaration->type.shape) {
      enforced->push_back(dim.value >= 0 ? dim.value : std::nullopt);
    }
  }
  const auto pinned = pins.shapes.find(key);
  if (pinned == pins.shapes.end()) return enforced;
  const auto fits = [](std::optional<int64_t> a, int64_t b) { return a.value_or(b) == b; };
  if (enforced && !std::ranges::equal(*enforced, pinned->second, fits)) {
    throw Refusal({"option.contradiction",
                   fmt::format("'{}' is given the shape {}", key, list_text(pinned->second)),
                   "the second model is pinned to another", "give the shape that it was made for"});
  }
  return FixedExtents(pinned->second.begin(), pinned->second.end());
}

void find_elements(Input& list, const std::vector<Port>& second, const Pins& pins) {
  list.length = pinned_length(second, list.name);
  for (const auto& [key, shape] : pins.shapes) {
    const std::optional<size_t> index = element_index(key, list.name);
    if (!index) continue;
    if (list.length && *index >= *list.length) {
      throw Refusal({"option.contradiction", fmt::format("'{}' is given a shape", key),
                     fmt::format("the second model takes a list of {}", *list.length),
                     "leave that --shape out"});
    }
    list.elements[*index].assign(shape.begin(), shape.end());
  }
  for (size_t i = 0; i < list.length.value_or(0); ++i) {
    if (auto extents = fixed_extents(fmt::format("{}.{}", list.name, i), second, pins)) {
      list.elements[i] = *std::move(extents);
    }
  }
  if (!list.length && !list.elements.empty()) list.length = list.elements.rbegin()->first + 1;
}

Axis make_axis(const Input& input, const StoredDim& dim, std::optional<int64_t> fixed,
               const Pins& pins) {
  const size_t index = input.axes.size();
  Axis axis{dimension_name(input.name, index), dimension_name(input.name, index, dim)};
  if (dim.value >= 0) (input.is_list ? axis.usual : axis.fixed) = dim.value;
  if (!axis.fixed) axis.fixed = fixed;
  if (const auto pinned = pins.dims.find(dim.name); pinned != pins.dims.end()) {
    if (fixed.value_or(pinned->second) != pinned->second) {
      throw Refusal({"option.contradiction",
                     fmt::format("--dim gives '{}' as {}", dim.name, pinned->second),
                     fmt::format("the second model takes only {} there", *fixed),
                     "give the size that it was made for"});
    }
    axis.fixed = pinned->second;
  }
  return axis;
}

Input make_input(const Port& port, const std::vector<Port>& second, const Pins& pins) {
  const StoredType& type = port.declaration->type;
  const StoredTensor* fallback = port.value->initializer;
  Input input{port.value->name, type.element, type.is_sequence, fallback != nullptr};
  if (const auto value = pins.values.find(input.name); value != pins.values.end()) {
    input.value = &value->second;
  }
  if (input.is_list) find_elements(input, second, pins);
  input.may_be_left_out =
      (type.is_optional || input.has_default) && !input.length && !pins.shapes.contains(input.name);

  FixedExtents fixed = fixed_extents(input.name, second, pins).value_or(FixedExtents{});
  input.has_rank = type.shape || fallback || !fixed.empty() || pins.shapes.contains(input.name);
  const size_t rank = type.shape       ? type.shape->size()
                      : !fixed.empty() ? fixed.size()
                      : fallback       ? fallback->dims.size()
                                       : (input.has_rank ? 0 : kHighestDrawnRank);
  fixed.resize(rank);
  for (size_t i = 0; i < rank; ++i) {
    Axis axis = make_axis(input, type.shape ? (*type.shape)[i] : StoredDim{}, fixed[i], pins);
    if (fallback && axis.name == axis.place && i < fallback->dims.size()) {
      axis.usual = fallback->dims[i];
    }
    input.axes.push_back(std::move(axis));
  }
  return input;
}

}  // namespace

InputSpace::InputSpace(const Model& first, const Model& second, const Pins& pins) {
  for (const Port& port : feedable_inputs(first)) {
    const Input& input = inputs.emplace_back(make_input(port, second.graph->inputs, pins));
    const auto front = input.elements.begin();
    for (size_t i = 0; i < input.axes.size(); ++i) {
      std::optional<int64_t> fixed = input.axes[i].fixed;
      if (front != input.elements.end() && i < front->second.size() && !fixed) {
        fixed = front->second[i];
      }
      if (fixed && input.axes[i].name != input.axes[i].place)
        bound_.emplace(input.axes[i].name, *fixed);
    }
  }
  find_names();
}

void InputSpace::find_names() {
  Sizes all;
  for (const Input& input : inputs) {
    for (const Axis& axis : input.axes) all[axis.name] = 1;
  }
  std::set<std::string> seen;
  std::set<std::string> inner;
  for (const Input& input : inputs) {
    for (const Axis& axis : input.axes) {
      if (axis.fixed || axis.usual || bound_.contains(axis.name) ||
          evaluate_formula(axis.name, all))
        continue;
      if (seen.insert(axis.name).second) names.push_back(axis.name);
      if (&axis != &input.axes.front()) inner.insert(axis.name);
    }
  }
  std::ranges::copy_if(names, std::back_inserter(leading_names),
                       [&](const std::string& name) { return !inner.contains(name); });
}

int64_t InputSpace::size_of(const Axis& axis, const Sizes& sizes) const {
  if (axis.fixed) return *axis.fixed;
  if (const auto apart = sizes.find(axis.place); apart != sizes.end()) return apart->second;
  if (axis.usual) return *axis.usual;
  for (const Sizes* known : {&sizes, &bound_}) {
    if (const auto named = known->find(axis.name); named != known->end()) return named->second;
  }
  Sizes known = sizes;
  for (const auto& [name, size] : bound_) known.emplace(name, size);
  return std::max<int64_t>(evaluate_formula(axis.name, known).value_or(0), 0);
}

Extents InputSpace::shape_of(const Recipe& recipe, size_t index) const {
  const Input& input = inputs[index];
  Extents shape(input.has_rank ? input.axes.size() : recipe.choices[index].rank);
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = size_of(input.axes[i], recipe.sizes);
  return shape;
}

}  // namespace cleave::verification
