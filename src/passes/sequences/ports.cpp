// List inputs and outputs of the model, as the tensors that --flatten-io makes of them.
#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.h"
#include "emit/ops.h"
#include "emit/types.h"
#include "passes/sequences/forms/convert.h"
#include "passes/sequences/forms/packed.h"
#include "passes/sequences/state.h"
#include "passes/specialize/specialize.h"
#include "rewrite/ports.h"

namespace cleave::sequences {
namespace {

using enum ElementType;

/// A list of known length that is longer than this is flattened as one of unknown length.
constexpr int64_t kMostPorts = 1 << 16;

StoredType tensor_type(ElementType element, std::optional<std::vector<StoredDim>> shape) {
  return {.content = StoredType::Content::kTensor, .element = element, .shape = std::move(shape)};
}

/// A list's declaration gives one name to an extent that each element may have its own of.
StoredType element_type(const StoredType& list, int64_t index) {
  StoredType type = tensor_type(list.element, list.shape);
  for (size_t i = 0; type.shape && i < type.shape->size(); ++i) {
    StoredDim& dim = (*type.shape)[i];
    if (!dim.name.empty()) dim.name = dim.value ? "" : fmt::format("{}.{}", dim.name, index);
  }
  return type;
}

bool is_pinned(const StoredDim& dim) { return dim.value && !dim.name.empty(); }

/// Exporters declare a list by one example, so only its rank and its pins are kept.
/// `checked_shapes` enforces those.
Elements declared_elements(Dims& dims, const StoredType& list) {
  Elements elements{.type = list.element, .may_exist = true};
  if (!list.shape) return elements;
  elements.axes.emplace();
  for (const StoredDim& dim : *list.shape) {
    elements.axes->push_back(is_pinned(dim) ? Extent{*dim.value} : Extent{dims.extent(0), true});
  }
  return elements;
}

/// The table of a list's shapes, in runs where each has the declared rank and the pinned extents.
Value* checked_shapes(Builder& b, Value* shapes, const StoredType& list) {
  if (!list.shape || list.shape->empty()) return shapes;
  std::vector<Value*> margins{list_constant(b, {0}), flatten(b, shapes)};
  for (int64_t axis = 0; axis < std::ssize(*list.shape); ++axis) {
    const StoredDim& dim = (*list.shape)[static_cast<size_t>(axis)];
    if (!is_pinned(dim)) continue;
    Value* extents = gather(b, shapes, scalar_constant(b, axis), 1);
    margins.insert(margins.end(), {sub(b, extents, *dim.value), sub(b, *dim.value, extents)});
  }
  Value* checked = fail_if(b, less(b, b.op("ReduceMin", {concat(b, margins)}), 0), shapes);
  checked->producer->keep_if_unused = true;
  return checked;
}

std::optional<int64_t> given_length(const Walk& walk, const Port& port) {
  const auto found = walk.options().lengths.find(port.value->name);
  return found == walk.options().lengths.end() ? std::nullopt : std::optional(found->second);
}

List list_from(Builder& b, Value* data, Value* shapes, const Elements& elements) {
  Joined packed{{Form::kPacked, 0, elements.rank()}, elements, &b, data,
                sizes_of_shapes(b, shapes),          shapes};
  if (!elements.axes) {
    packed.shapes = b.assume(with_width(b, shapes, list_constant(b, {kMixedRankWidth})),
                             {b.facts(shapes).shape->front(), kMixedRankWidth});
  }
  // Joining on any other axis would move every element.
  const JoinLayout simplest = layout_for(elements);
  return simplest.axis == 0 ? convert(b, packed, simplest, elements) : packed;
}

}  // namespace

void check_lengths(const Graph& main, const LowerOptions& options) {
  std::set<std::string> lists;
  std::set<std::string> others;
  for (const std::vector<Port>* ports : {&main.inputs, &main.outputs}) {
    for (const Port& port : *ports)
      (port.declaration->type.is_sequence ? lists : others).insert(port.value->name);
  }
  for (const auto& [name, length] : options.lengths) {
    const bool is_already_flat = others.contains(name + ".0");
    if (!lists.contains(name) && !is_already_flat) {
      throw Refusal({"option.unknown-list",
                     fmt::format("no list input or output is named '{}'", name),
                     "--length gives the length of one", suggest(name, lists)});
    }
    if (!options.flatten_io) {
      throw Refusal({"option.bad-length", "--length is given without --flatten-io",
                     "a list that stays on the interface has no fixed length", "add --flatten-io"});
    }
    if (length < 0 || length > kMostPorts) {
      throw Refusal({"option.bad-length",
                     fmt::format("the length of '{}' is given as {}", name, length),
                     fmt::format("a length runs from 0 to {}", kMostPorts),
                     "correct it, or leave it out to allow any length"});
    }
  }
}

std::optional<Replacement> State::take_in(Walk& walk, Ports& ports, const Port& port) {
  const StoredType& type = port.declaration->type;
  if (!type.is_sequence || kept_->reason(port.value)) return std::nullopt;
  Builder& b = ports.builder();
  const auto add_part = [&](const auto& suffix, StoredType part) {
    return ports.add_input(fmt::format("{}.{}", port.value->name, suffix),
                           add_declaration(b.workspace().model, std::move(part), port.declaration));
  };
  ListValue sequence;
  if (const std::optional<int64_t> length = given_length(walk, port)) {
    std::vector<Value*> items(*length);
    const auto& shapes = walk.options().shapes;
    for (int64_t i = 0; i < *length; ++i) {
      const auto pin = shapes.find(fmt::format("{}.{}", port.value->name, i));
      const StoredType part = element_type(type, i);
      items[i] =
          add_part(i, pin == shapes.end() ? part : specialize::with_shape(part, pin->second));
    }
    sequence.list = slots_of(b, items, type.element);
  } else {
    const StoredDim rank = type.shape ? StoredDim{std::ssize(*type.shape)}
                                      : StoredDim{.name = port.value->name + ".rank"};
    Value* data =
        add_part("data", tensor_type(type.element, {{{.name = port.value->name + ".size"}}}));
    Value* shapes =
        add_part("shapes", tensor_type(kInt64, {{{.name = port.value->name + ".length"}, rank}}));
    sequence.list =
        list_from(b, data, checked_shapes(b, shapes, type), declared_elements(b.dims(), type));
  }
  if (type.is_optional)
    sequence.is_present = add_part("present", tensor_type(kBool, std::vector<StoredDim>{}));
  return wrap(std::move(sequence));
}

void ListCompound::give_out(Walk& walk, Ports& ports, const Port& port) const {
  Builder& b = ports.builder();
  const StoredType& declared = port.declaration->type;
  const auto add_part = [&](const auto& suffix, Value* value, const StoredType& otherwise) {
    ports.add_output(value, fmt::format("{}.{}", port.value->name, suffix), port, otherwise);
  };
  std::optional<int64_t> length = known_length(b, sequence.list).constant();
  if (const std::optional<int64_t> given = given_length(walk, port)) {
    if (length && length != given) {
      throw Refusal({"option.bad-length",
                     fmt::format("'{}' has {} elements, not {}", port.value->name, *length, *given),
                     "the model decides that", "leave this --length out"});
    }
    length = given;
  }
  if (length > 0 && length <= kMostPorts) {
    // A longer list would otherwise lose its end without a word.
    Value* is_wrong = b.op("Not", {equal(b, length_of(b, sequence), *length)});
    for (int64_t i = 0; i < *length; ++i) {
      Value* element = element_at(b, sequence, scalar_constant(b, i));
      if (i == 0 && b.facts().integer(is_wrong) != 0) element = emit::fail_if(b, is_wrong, element);
      add_part(i, element, element_type(declared, i));
    }
  } else {
    Elements elements = elements_of(b, sequence.list);
    if (!elements.may_exist) elements = declared_elements(b.dims(), declared);
    elements.type = declared.element;
    const Joined packed = pack(b, sequence.list, elements);
    add_part("data", packed.data, {});
    add_part("shapes", elements.axes ? packed.shapes : without_spare_columns(b, packed.shapes), {});
  }
  if (declared.is_optional) add_part("present", presence_of(b, sequence), {});
}

}  // namespace cleave::sequences
