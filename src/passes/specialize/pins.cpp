#include "passes/specialize/pins.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "arrays/npy.h"
#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/refusal.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/input_file.h"

namespace cleave::specialize {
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
  Result<Array> array = catch_refusal<Result<Array>>(*path, [&] {
    return decode_npy(path->filename().string(), os::InputFile(*path).read_all());
  });
  if (!array) throw Refusal(array.error());
  return *std::move(array);
}

/// Floats are rounded, though not to infinity; integers must fit exactly.
Array converted(const std::string& name, Array numbers, ElementType type) {
  if (adopt_type(numbers, type)) return numbers;
  Array result = Array::blank(type, numbers.shape);
  for (size_t i = 0, size = numbers.size(); i < size; ++i) {
    const std::optional<long double> number = real_value(numbers, i);
    if (!number || !set_real(result, i, *number) ||
        (std::isfinite(*number) && std::isinf(real_value(result, i).value_or(0)))) {
      refuse_value(name,
                   number ? "holds " + number_text(numbers.type, numbers.element(i))
                          : fmt::format("is {}", name_of(numbers.type)),
                   fmt::format("the model takes {}", name_of(type)));
    }
  }
  return result;
}

}  // namespace

Pins::Pins(std::map<std::string, int64_t> given_dims, std::map<std::string, Extents> given_shapes,
           const std::map<std::string, InputValue>& given_values, std::vector<Port> inputs)
    : dims(std::move(given_dims)), shapes(std::move(given_shapes)), inputs_(std::move(inputs)) {
  const std::set<std::string> names = symbolic_dims(inputs_);
  for (const auto& [name, extent] : dims) {
    if (!names.contains(name)) {
      throw Refusal({"option.unknown-dim", fmt::format("no input has a dimension named '{}'", name),
                     "--dim pins a symbolic dimension of the inputs", suggest(name, names)});
    }
    if (extent < 0) {
      throw Refusal({"option.bad-dim",
                     fmt::format("the dimension '{}' is given as {}", name, extent),
                     "an extent is not negative", "give the real extent, or leave the option out"});
    }
  }
  for (const auto& [key, shape] : shapes) {
    if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
      throw Refusal({"option.bad-dim", fmt::format("'{}' is given as {}", key, list_text(shape)),
                     "an extent is not negative", "give the real extents"});
    }
    if (!checked_product(shape)) {
      throw Refusal({"option.bad-dim", fmt::format("'{}' is given as {}", key, list_text(shape)),
                     "no tensor has that many elements", "give the real extents"});
    }
    check_shape(key, port_for(key, "--shape"), shape, true);
  }
  for (const auto& [name, value] : given_values) {
    const Port& port = port_for(name, "--value");
    if (port.declaration->type.is_sequence) {
      refuse_value(name, "is for a list", "only a tensor can be pinned to a value");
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

void Pins::check(const std::string& key, const Array& tensor) const {
  check_shape(key, port_for(key, "--inputs"), tensor.shape, false);
  if (const auto value = values.find(key); value != values.end() && tensor != value->second) {
    contradict(fmt::format("'{}' is among the inputs", key), "--value gives it other numbers");
  }
}

}  // namespace cleave::specialize
