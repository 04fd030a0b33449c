#include "lower/interface.h"

#include <fmt/format.h>

#include <algorithm>

#include "lower/convert.h"
#include "lower/declarations.h"
#include "lower/ops.h"
#include "lower/packed.h"
#include "lower/suggest.h"

namespace cleave::lower {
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

class Interface {
 public:
  Interface(Lowering& lowering, Builder& b, const Graph& graph)
      : lowering_(lowering), b_(b), graph_(graph) {}

  void run() {
    check_lengths();
    Bindings inputs;
    for (const Port& port : graph_.inputs) inputs.push_back(lower_input(port));
    const Bindings outputs =
        lowering_.lower_graph(b_, graph_, std::move(inputs), Placement::kOwnGraph);
    for (size_t i = 0; i < outputs.size(); ++i) lower_output(graph_.outputs[i], outputs[i]);
    b_.graph().name = graph_.name;
    b_.graph().opaque = graph_.opaque;
    if (!lowering_.options.flatten_io) return;
    for (Value& value : b_.workspace().model.values) {
      const auto port = ports_.find(value.name);
      if (port != ports_.end() && port->second != &value) value.name_is_hint = true;
    }
  }

 private:
  void check_lengths() const {
    std::set<std::string> lists;
    std::set<std::string> others;
    for (const std::vector<Port>* ports : {&graph_.inputs, &graph_.outputs}) {
      for (const Port& port : *ports)
        (port.declaration->type.is_sequence ? lists : others).insert(port.value->name);
    }
    for (const auto& [name, length] : lowering_.options.lengths) {
      const bool is_already_flat = others.contains(name + ".0");
      if (!lists.contains(name) && !is_already_flat) {
        throw Refusal({"option.unknown-list",
                       fmt::format("no list input or output is named '{}'", name),
                       "--length gives the length of one", suggest(name, lists)});
      }
      if (!lowering_.options.flatten_io) {
        throw Refusal({"option.bad-length", "--length is given without --flatten-io",
                       "a list that stays on the interface has no fixed length",
                       "add --flatten-io"});
      }
      if (length < 0 || length > kMostPorts) {
        throw Refusal({"option.bad-length",
                       fmt::format("the length of '{}' is given as {}", name, length),
                       fmt::format("a length runs from 0 to {}", kMostPorts),
                       "correct it, or leave it out to allow any length"});
      }
    }
  }

  std::optional<int64_t> given_length(const Port& port) const {
    const auto found = lowering_.options.lengths.find(port.value->name);
    return found == lowering_.options.lengths.end() ? std::nullopt : std::optional(found->second);
  }

  /// Gives a value a name on the interface, which no other value there may have.
  void claim(Value* value, const std::string& name) {
    if (!ports_.try_emplace(name, value).second) {
      throw Refusal(
          {"option.name-taken",
           fmt::format("--flatten-io would give two inputs or outputs the name '{}'", name),
           "a list's parts are named after it", "rename one of them in the model"});
    }
    value->name = name;
    value->name_is_hint = false;
  }

  void report_if_kept(const Port& port) {
    const Diagnostic* reason = lowering_.kept.reason(port.value);
    if (!reason || !lowering_.kept.is_sequence(port.value) || port.declaration->type.is_tensor())
      return;
    b_.journal().add_remaining(nullptr, *reason);
  }

  Value* add_input(const std::string& name, const Declaration* declaration) {
    Value* value = b_.workspace().model.add_value(b_.graph(), name);
    claim(value, name);
    if (declaration->type.is_tensor()) b_.describe(value, b_.facts().of_input(declaration->type));
    b_.graph().inputs.push_back({value, declaration});
    return value;
  }

  Binding lower_input(const Port& port) {
    const StoredType& type = port.declaration->type;
    if (!type.is_sequence || lowering_.kept.reason(port.value)) {
      report_if_kept(port);
      return add_input(port.value->name, port.declaration);
    }
    const size_t first = b_.graph().inputs.size();
    const auto add_part = [&](const auto& suffix, StoredType part) {
      return add_input(fmt::format("{}.{}", port.value->name, suffix),
                       add_declaration(b_.workspace().model, std::move(part), port.declaration));
    };
    Sequence sequence;
    if (const std::optional<int64_t> length = given_length(port)) {
      std::vector<Value*> items(*length);
      for (int64_t i = 0; i < *length; ++i) items[i] = add_part(i, element_type(type, i));
      sequence.back = slots_of(b_, items, type.element);
    } else {
      const StoredDim rank = type.shape ? StoredDim{std::ssize(*type.shape)}
                                        : StoredDim{.name = port.value->name + ".rank"};
      Value* data =
          add_part("data", tensor_type(type.element, {{{.name = port.value->name + ".size"}}}));
      Value* shapes =
          add_part("shapes", tensor_type(kInt64, {{{.name = port.value->name + ".length"}, rank}}));
      sequence.back =
          list_from(data, checked_shapes(b_, shapes, type), declared_elements(b_.dims(), type));
    }
    if (type.is_optional)
      sequence.is_present = add_part("present", tensor_type(kBool, std::vector<StoredDim>{}));
    flat_inputs_[port.value].assign(b_.graph().inputs.begin() + static_cast<ptrdiff_t>(first),
                                    b_.graph().inputs.end());
    b_.journal().add_change();
    report_form(b_, *port.value, sequence.back, form_of(sequence.back));
    return sequence;
  }

  List list_from(Value* data, Value* shapes, const Elements& elements) {
    Joined packed{{Form::kPacked, 0, elements.rank()}, elements, &b_, data,
                  sizes_of_shapes(b_, shapes),         shapes};
    if (!elements.axes) {
      packed.shapes = b_.assume(with_width(b_, shapes, list_constant(b_, {kMixedRankWidth})),
                                {b_.facts(shapes).shape->front(), kMixedRankWidth});
    }
    // Joining on any other axis would move every element.
    const Layout simplest = layout_for(elements);
    return simplest.axis == 0 ? convert(b_, packed, simplest, elements) : packed;
  }

  /// The value, or a copy of it, as the output of this name.
  Value* add_output(Value* value, const std::string& name) {
    if (const auto port = ports_.find(name); port != ports_.end() && port->second == value)
      return value;
    const bool can_be_named =
        value->producer && !value->is_output && (value->name_is_hint || value->name == name);
    if (!can_be_named && (value->name != name || !value->initializer)) {
      value = b_.op_with_outputs("Identity", {value}, {}, 1).front();
    }
    value->is_output = true;
    claim(value, name);
    return value;
  }

  void lower_output(const Port& port, const Binding& binding) {
    std::vector<Port>& outputs = b_.graph().outputs;
    const Sequence* sequence = std::get_if<Sequence>(&binding);
    if (!sequence) {
      report_if_kept(port);
      Value*& value = tensor_outputs_[port.value];
      if (!value) value = add_output(std::get<Value*>(binding), port.value->name);
      outputs.push_back({value, port.declaration});
    } else if (const auto input = flat_inputs_.find(port.value); input != flat_inputs_.end()) {
      outputs.insert(outputs.end(), input->second.begin(), input->second.end());
    } else {
      try {
        flatten_output(port, *sequence);
      } catch (const UnknownType&) {
        lowering_.kept.keep_untyped({.outputs = {port.value}});
        throw Restart{};
      }
    }
  }

  void flatten_output(const Port& port, const Sequence& sequence) {
    const StoredType& declared = port.declaration->type;
    const auto add_part = [&](const auto& suffix, Value* value, const StoredType& otherwise) {
      value = add_output(value, fmt::format("{}.{}", port.value->name, suffix));
      StoredType type = type_from_facts(b_.facts(), value, true);
      if (!type.shape) type.shape = otherwise.shape;
      b_.graph().outputs.push_back(
          {value, add_declaration(b_.workspace().model, std::move(type), port.declaration)});
    };
    std::optional<int64_t> length = known_length(b_, sequence.back).constant();
    if (const std::optional<int64_t> given = given_length(port)) {
      if (length && length != given) {
        throw Refusal(
            {"option.bad-length",
             fmt::format("'{}' has {} elements, not {}", port.value->name, *length, *given),
             "the model decides that", "leave this --length out"});
      }
      length = given;
    }
    if (length > 0 && length <= kMostPorts) {
      // A longer list would otherwise lose its end without a word.
      Value* is_wrong = b_.op("Not", {equal(b_, length_of(b_, sequence), *length)});
      for (int64_t i = 0; i < *length; ++i) {
        Value* element = element_at(b_, sequence, scalar_constant(b_, i));
        if (i == 0 && b_.facts().integer(is_wrong) != 0) element = fail_if(b_, is_wrong, element);
        add_part(i, element, element_type(declared, i));
      }
    } else {
      Elements elements = elements_of(b_, sequence.back);
      if (!elements.may_exist) elements = declared_elements(b_.dims(), declared);
      const Joined packed = pack(b_, sequence.back, elements);
      add_part("data", packed.data, {});
      add_part("shapes", elements.axes ? packed.shapes : without_spare_columns(b_, packed.shapes),
               {});
    }
    if (declared.is_optional) add_part("present", presence_of(b_, sequence), {});
  }

  Lowering& lowering_;
  Builder& b_;
  const Graph& graph_;
  std::unordered_map<std::string, Value*> ports_;
  std::unordered_map<const Value*, std::vector<Port>> flat_inputs_;
  std::unordered_map<const Value*, Value*> tensor_outputs_;
};

}  // namespace

void lower_main_graph(Lowering& lowering, Builder& b, const Graph& graph) {
  Interface(lowering, b, graph).run();
}

}  // namespace cleave::lower
