#include "verify/pins.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/checked.h"
#include "base/refusal.h"
#include "base/suggest.h"
#include "base/text.h"
#include "verify/flat_lists.h"
#include "verify/npz.h"
#include "verify/numbers.h"

namespace cleave::verification {
namespace {

[[noreturn]] void contradict(std::string what, std::string why) {
  throw Refusal({"option.contradiction", std::move(what), std::move(why),
                 "correct one of them, or leave it out"});
}

[[noreturn]] void refuse_value(const std::string& name, std::string what, std::string why) {
  throw Refusal({"option.bad-value", fmt::format("the value for '{}' {}", name, what),
                 std::move(why), "give numbers in row-major order, or a .npy file, that fit"});
}

std::vector<StoredDim> dims_of(const Port& port) {
  return port.declaration->type.shape.value_or(std::vector<StoredDim>{});
}

Array load(const InputValue& value) {
  const auto* path = std::get_if<std::filesystem::path>(&value);
  if (!path) return std::get<Array>(value);
  Result<Array> array = catch_refusal<Result<Array>>(*path, [&] { return read_npy(*path); });
  if (!array) throw Refusal(array.error());
  return *std::move(array);
}

/// Floats are rounded; integers must fit exactly.
Array converted(const std::string& name, Array numbers, ElementType type) {
  if (adopt_type(numbers, type)) return numbers;
  Array result = Array::blank(type, numbers.shape);
  for (size_t i = 0, size = numbers.size(); i < size; ++i) {
    const std::optional<long double> number = real_value(numbers, i);
    if (!number || !set_real(result, i, *number)) {
      refuse_value(name,
                   number ? "holds " + number_text(numbers.type, numbers.element(i))
                          : fmt::format("is {}", name_of(numbers.type)),
                   fmt::format("the model takes {}", name_of(type)));
    }
  }
  return result;
}

}  // namespace

std::optional<size_t> element_index(const std::string& key, const std::string& list) {
  if (key == list || list_name(key) != list) return std::nullopt;
  uint16_t index = 0;
  std::from_chars(key.data() + list.size() + 1, key.data() + key.size(), index);
  return key == fmt::format("{}.{}", list, index) ? std::optional<size_t>(index) : std::nullopt;
}

Pins::Pins(const VerifyOptions& options, std::vector<Port> inputs)
    : dims(options.dims), shapes(options.shapes), inputs_(std::move(inputs)) {
  std::set<std::string> names;
  for (const Port& port : inputs_) {
    for (const StoredDim& dim : dims_of(port)) names.insert(dim.name);
  }
  names.erase("");
  for (const auto& [name, extent] : dims) {
    if (!names.contains(name)) {
      throw Refusal({"option.unknown-dim", fmt::format("no input has a dimension named '{}'", name),
                     "--dim gives the size of one", suggest(name, names)});
    }
    if (extent < 0) {
      throw Refusal({"option.bad-dim", fmt::format("'{}' is given as {}", name, extent),
                     "an extent is not negative", "give the real extent"});
    }
  }
  for (const auto& [key, shape] : shapes) {
    if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
      throw Refusal({"option.bad-dim", fmt::format("'{}' is given as {}", key, list_text(shape)),
                     "an extent is not negative", "give the real extents"});
    }
    check_shape(key, port_for(key, "--shape"), shape, true);
  }
  for (const auto& [name, value] : options.values) {
    const Port& port = port_for(name, "--value");
    if (port.declaration->type.is_sequence) {
      refuse_value(name, "is for a list", "a list is given with --inputs");
    }
    Array array = converted(name, load(value), port.declaration->type.element);
    array.shape = shape_for(name, port, array);
    check_shape(name, port, array.shape, true);
    shapes[name] = array.shape;
    values[name] = std::move(array);
  }
}

const Port& Pins::port_for(const std::string& key, std::string_view flag) const {
  if (const Port* port = find_port(inputs_, key)) return *port;
  const Port* list = find_port(inputs_, list_name(key));
  if (list && list->declaration->type.is_sequence && element_index(key, list->value->name)) {
    return *list;
  }
  const std::vector<std::string> names = names_of(inputs_);
  throw Refusal({"option.unknown-input", fmt::format("the model has no input '{}'", key),
                 fmt::format("{} names one", flag), suggest(key, {names.begin(), names.end()})});
}

std::optional<int64_t> Pins::known_extent(const StoredDim& dim, bool is_enforced) const {
  if (dim.value >= 0) return is_enforced ? dim.value : std::nullopt;
  const auto found = dims.find(dim.name);
  return found == dims.end() ? std::nullopt : std::optional(found->second);
}

void Pins::check_shape(const std::string& key, const Port& port, const Extents& shape,
                       bool checks_declared) const {
  const std::string claim = fmt::format("'{}' is given the shape {}", key, list_text(shape));
  for (const std::string& pinned : {key, port.value->name}) {
    if (const auto found = shapes.find(pinned); found != shapes.end() && found->second != shape) {
      contradict(claim, fmt::format("another option gives it {}", list_text(found->second)));
    }
  }
  if (!port.declaration->type.shape) return;
  const std::vector<StoredDim> declared = dims_of(port);
  if (declared.size() != shape.size()) {
    if (checks_declared) contradict(claim, fmt::format("the model takes rank {}", declared.size()));
    return;
  }
  // No runtime holds a list's elements to their declared extents.
  const bool is_enforced = checks_declared && !port.declaration->type.is_sequence;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t known = known_extent(declared[axis], is_enforced).value_or(shape[axis]);
    if (known == shape[axis]) continue;
    contradict(claim, declared[axis].value >= 0
                          ? fmt::format("the model takes {} on axis {}", known, axis)
                          : fmt::format("--dim gives '{}' as {}", declared[axis].name, known));
  }
}

Extents Pins::shape_for(const std::string& name, const Port& port, const Array& numbers) const {
  if (numbers.shape.size() > 1) return numbers.shape;
  const auto count = static_cast<int64_t>(numbers.size());
  Extents shape;
  if (const auto given = shapes.find(name); given != shapes.end()) {
    shape = given->second;
  } else if (!port.declaration->type.shape) {
    return numbers.shape;
  } else {
    std::vector<size_t> open;
    for (const StoredDim& dim : dims_of(port)) {
      const std::optional<int64_t> known = known_extent(dim, true);
      if (!known) open.push_back(shape.size());
      shape.push_back(known.value_or(1));
    }
    if (open.size() > 1 && count != checked_product(shape)) {
      throw Refusal({"option.bad-value", fmt::format("the value for '{}' has no shape", name),
                     fmt::format("{} of that input's extents are not known", open.size()),
                     "add --shape or --dim"});
    }
    const int64_t rest = checked_product(shape).value_or(0);
    if (!open.empty() && rest > 0) shape[open[0]] = std::max<int64_t>(count / rest, count > 0);
  }
  if (checked_product(shape) != count) {
    refuse_value(name, fmt::format("has {} numbers", count),
                 fmt::format("they do not fill the shape {}", list_text(shape)));
  }
  return shape;
}

void Pins::apply(Values& given) const {
  for (const auto& [name, value] : values) given.try_emplace(name, Datum::of(value));
  for (const auto& [name, datum] : given) {
    for (size_t i = 0; i < datum.items.size(); ++i) {
      const bool is_list = datum.kind == Datum::Kind::kList;
      check_shape(is_list ? fmt::format("{}.{}", name, i) : name, *find_port(inputs_, name),
                  datum.items[i].shape, false);
    }
    const auto value = values.find(name);
    if (value != values.end() && datum != Datum::of(value->second)) {
      contradict(fmt::format("'{}' is among the inputs", name), "--value gives it other numbers");
    }
  }
}

}  // namespace cleave::verification
