#include "verify/flat_lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "arrays/numbers.h"
#include "base/checked.h"

namespace cleave::verification {
namespace {

const StoredType* type_of(const std::vector<Port>& ports, const std::string& name) {
  const Port* port = find_port(ports, name);
  return port ? &port->declaration->type : nullptr;
}

Array joined_data(const std::vector<Array>& items, ElementType type) {
  Array data{type, {0}};
  for (const Array& item : items) {
    data.shape[0] += static_cast<int64_t>(item.size());
    data.bytes += item.bytes;
    data.strings.insert(data.strings.end(), item.strings.begin(), item.strings.end());
  }
  return data;
}

Array table_of_shapes(const std::vector<Array>& items, const StoredType& declared) {
  const bool has_width = declared.shape && declared.shape->size() == 2;
  int64_t width = has_width ? declared.shape->back().value.value_or(0) : 0;
  for (const Array& item : items) width = std::max<int64_t>(width, std::ssize(item.shape));
  Array table{ElementType::kInt64, {std::ssize(items), width}};
  for (const Array& item : items) {
    std::vector<int64_t> row = item.shape;
    row.resize(static_cast<size_t>(width), -1);
    table.bytes.append(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(int64_t));
  }
  return table;
}

/// Nothing if the table does not describe the data.
std::optional<std::vector<Array>> unpack(const Array& data, const Array& table) {
  if (table.type != ElementType::kInt64 || table.shape.size() != 2) return std::nullopt;
  const size_t width = byte_width(data.type);
  std::vector<Array> items;
  size_t used = 0;
  size_t entry = 0;
  for (int64_t row = 0; row < table.shape[0]; ++row) {
    Array& item = items.emplace_back(Array{data.type});
    for (int64_t column = 0; column < table.shape[1]; ++column) {
      const int64_t extent = signed_value(table.element(entry++));
      if (extent >= 0) item.shape.push_back(extent);
    }
    if (!checked_product(item.shape) || item.size() > data.size() - used) return std::nullopt;
    item.bytes = data.bytes.substr(used * width, item.size() * width);
    for (size_t i = 0; !data.strings.empty() && i < item.size(); ++i) {
      item.strings.push_back(data.strings[used + i]);
    }
    used += item.size();
  }
  return used == data.size() ? std::optional(std::move(items)) : std::nullopt;
}

std::optional<Array> take_part(Values& values, const std::string& name, const auto& suffix) {
  const auto found = values.find(fmt::format("{}.{}", name, suffix));
  if (found == values.end() || found->second.kind != Datum::Kind::kTensor) return std::nullopt;
  return std::move(values.extract(found).mapped().items[0]);
}

}  // namespace

std::optional<size_t> pinned_length(const std::vector<Port>& ports, const std::string& name) {
  if (type_of(ports, name) || type_of(ports, name + ".data")) return std::nullopt;
  size_t length = 0;
  while (type_of(ports, fmt::format("{}.{}", name, length))) ++length;
  return length;
}

Values flatten(Values values, const std::vector<Port>& ports) {
  Values flat;
  for (auto& [name, datum] : values) {
    if (datum.kind == Datum::Kind::kTensor || type_of(ports, name)) {
      flat[name] = std::move(datum);
      continue;
    }
    if (type_of(ports, name + ".present")) {
      const char is_present = datum.kind == Datum::Kind::kList ? 1 : 0;
      flat[name + ".present"] = Datum::of({ElementType::kBool, {}, {is_present}});
    }
    const StoredType* data = type_of(ports, name + ".data");
    const StoredType* shapes = type_of(ports, name + ".shapes");
    if (data && shapes) {
      flat[name + ".data"] = Datum::of(joined_data(datum.items, data->element));
      flat[name + ".shapes"] = Datum::of(table_of_shapes(datum.items, *shapes));
      continue;
    }
    for (size_t i = 0; i < datum.items.size(); ++i) {
      flat[fmt::format("{}.{}", name, i)] = Datum::of(std::move(datum.items[i]));
    }
  }
  return flat;
}

std::optional<Datum> take_whole(Values& values, const std::string& name) {
  if (auto whole = values.extract(name)) return std::move(whole.mapped());
  const std::optional<Array> presence = take_part(values, name, "present");
  const std::optional<Array> data = take_part(values, name, "data");
  const std::optional<Array> shapes = take_part(values, name, "shapes");
  Datum list{Datum::Kind::kList};
  while (std::optional<Array> item = take_part(values, name, list.items.size())) {
    list.items.push_back(*std::move(item));
  }
  if (presence && presence->bytes == std::string{0}) return Datum{};
  if (!data || !shapes) return list.items.empty() ? std::nullopt : std::optional(std::move(list));
  std::optional<std::vector<Array>> items = unpack(*data, *shapes);
  if (!items) return std::nullopt;
  return Datum{Datum::Kind::kList, *std::move(items)};
}

}  // namespace cleave::verification
