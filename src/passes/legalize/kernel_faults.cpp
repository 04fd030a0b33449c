// Single nodes that an engine computes wrongly.
#include <algorithm>

#include "arrays/numbers.h"
#include "emit/ops.h"
#include "passes/legalize/faults.h"

namespace cleave::legalize {
namespace {

struct Window {
  std::vector<int64_t> kernel;
  std::vector<int64_t> pads;

  bool operator==(const Window&) const = default;
};

/// The window without what adds nothing along each axis that is shorter than the kernel: the pads
/// that no step reaches, and those that the only step of an average does not count. Nothing if that
/// leaves it as it is.
std::optional<Window> trimmed_window(Workspace& workspace, const Node& node) {
  const Attribute* kernel = node.find("kernel_shape");
  const Attribute* pads = node.find("pads");
  const Attribute* strides = node.find("strides");
  const Attribute* dilations = node.find("dilations");
  const Shape shape = workspace.facts[node.input(0)].shape.value_or(Shape{});
  if (!kernel || !pads || !strides || node.integer("ceil_mode").value_or(0) != 0) {
    return std::nullopt;
  }
  const Window given{kernel->integers, pads->integers};
  const size_t axes = given.kernel.size();
  if (shape.size() != axes + 2 || given.pads.size() != 2 * axes ||
      strides->integers.size() != axes ||
      (dilations && dilations->integers != std::vector<int64_t>(axes, 1))) {
    return std::nullopt;
  }
  const bool skips_pads = node.is("AveragePool") && !node.integer("count_include_pad").value_or(0);
  Dims& dims = workspace.facts.dims();
  Window window = given;
  for (size_t i = 0; i < axes; ++i) {
    int64_t &size = window.kernel[i], &before = window.pads[i], &after = window.pads[axes + i];
    const Dim padded = dims.add(shape[i + 2], dims.add(before, after));
    const int64_t travel = dims.sub(padded, size).constant().value_or(-1);
    const int64_t stride = strides->integers[i];
    if (travel < 0 || shape[i + 2].offset >= size || stride < 1 || before < 0 || after < 0)
      continue;
    if (skips_pads && travel < stride && before < size) {
      size = std::min(size - before, shape[i + 2].offset);
      before = after = 0;
    } else {
      after -= std::min(after, travel % stride);
    }
  }
  return window == given ? std::nullopt : std::optional(window);
}

bool has_spare_pads(Workspace& workspace, const Node& node) {
  return trimmed_window(workspace, node).has_value();
}

Edited without_spare_pads(Builder& b, Node& node) {
  const Window window = *trimmed_window(b.workspace(), node);
  const Node trimmed =
      b.new_node(node.op, {}, {{"kernel_shape", window.kernel}, {"pads", window.pads}});
  for (const Attribute* attribute : trimmed.attributes) {
    std::ranges::replace(node.attributes, node.find(attribute->name), attribute);
  }
  b.put_back(node);
  return node.outputs;
}

bool raises_scalar_to_list(Workspace& workspace, const Node& power) {
  return workspace.facts[power.input(0)].rank() == 0 && workspace.facts[power.input(1)].rank() > 0;
}

Edited with_listed_base(Builder& b, Node& power) {
  power.inputs[0] = unsqueeze(b, power.inputs[0], 0);
  b.put_back(power);
  return power.outputs;
}

bool scatters_to_one_place(Workspace& workspace, const Node& scatter) {
  return scatter.input(2) && workspace.facts[scatter.input(1)].rank() == 1;
}

Edited with_listed_place(Builder& b, Node& scatter) {
  for (const size_t i : {1U, 2U}) scatter.inputs[i] = unsqueeze(b, scatter.inputs[i], 0);
  b.put_back(scatter);
  return scatter.outputs;
}

bool interpolates_integers(Workspace& workspace, const Node& resize) {
  const Attribute* mode = resize.find("mode");
  return mode && mode->text != "nearest" && is_integer(workspace.facts[resize.input(0)].type);
}

bool smooths_integers(Workspace& workspace, const Node& resize) {
  return interpolates_integers(workspace, resize) && resize.integer("antialias").value_or(0) != 0;
}

}  // namespace

std::vector<Fault> kernel_faults() {
  return {{"Resize:rounded", "Resize", interpolates_integers, nullptr,
           "a Resize that interpolates integers"},
          {"Resize:smoothed", "Resize", smooths_integers, nullptr,
           "a Resize that antialiases integers"},
          {"AveragePool:spare-pads", "AveragePool", has_spare_pads, without_spare_pads,
           "an AveragePool whose kernel is larger than its input"},
          {"Conv:spare-pads", "Conv", has_spare_pads, without_spare_pads,
           "a Conv whose kernel is larger than its input"},
          {"ScatterND:one-place", "ScatterND", scatters_to_one_place, with_listed_place,
           "a ScatterND whose indices have one axis"},
          {"Pow:scalar-base", "Pow", raises_scalar_to_list, with_listed_base, "a Pow of a scalar"}};
}

}  // namespace cleave::legalize
