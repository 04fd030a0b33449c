#include "verify/flat_ports.h"

#include <algorithm>
#include <map>

#include "passes/sequences/kept.h"

namespace cleave::verification {
namespace {

Array zeros_for(const StoredType& type) {
  std::vector<int64_t> shape;
  for (const StoredDim& dim : type.shape.value_or(std::vector<StoredDim>{})) {
    shape.push_back(std::max<int64_t>(dim.value.value_or(0), 0));
  }
  return Array::blank(type.element, std::move(shape));
}

/// The column of each key, in the order of the keys.
template <typename Key>
std::map<Key, size_t> columns_by_key(const std::vector<Key>& keys) {
  std::map<Key, size_t> columns;
  for (size_t i = 0; i < keys.size(); ++i) columns[keys[i]] = i;
  return columns;
}

/// Each row as an engine gives a map: its keys in order, and then their values.
Datum zipped(const Array& table, const Node& zip_map) {
  Array keys{ElementType::kInt64};
  std::vector<size_t> columns;
  if (const Attribute* names = zip_map.find("classlabels_strings"); names && names->list_size > 0) {
    keys.type = ElementType::kString;
    for (const auto& [key, column] : columns_by_key(names->texts)) {
      keys.strings.emplace_back(key);
      columns.push_back(column);
    }
  } else if (const Attribute* numbers = zip_map.find("classlabels_int64s")) {
    for (const auto& [key, column] : columns_by_key(numbers->integers)) {
      keys.bytes.append(reinterpret_cast<const char*>(&key), sizeof key);
      columns.push_back(column);
    }
  }
  keys.shape = {std::ssize(columns)};
  const auto width = static_cast<size_t>(table.shape.empty() ? 0 : table.shape.back());
  if (columns.empty() || std::ranges::max(columns) >= width) return Datum::of(table);
  Datum maps{Datum::Kind::kList};
  for (size_t row = 0; row < table.size(); row += width) {
    Array values{table.type, keys.shape};
    for (const size_t column : columns) values.bytes += table.element(row + column);
    maps.items.insert(maps.items.end(), {keys, values});
  }
  return maps;
}

}  // namespace

void flatten_optionals(Values& inputs, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    const std::string flag = port.value->name + ".present";
    if (inputs.contains(flag) || !port.declaration->type.is_tensor() || !find_port(ports, flag)) {
      continue;
    }
    Datum& datum = inputs[port.value->name];
    const bool is_present = datum.kind != Datum::Kind::kAbsent;
    if (!is_present) datum = Datum::of(zeros_for(port.declaration->type));
    inputs[flag] = Datum::of({ElementType::kBool, {}, {static_cast<char>(is_present)}});
  }
}

void restore_outputs(Values& outputs, const Graph& original) {
  for (const Port& port : original.outputs) {
    const auto found = outputs.find(port.value->name);
    if (found == outputs.end() || found->second.kind != Datum::Kind::kTensor) continue;
    const std::string flag = port.value->name + ".present";
    if (const Node* zip_map = sequences::zip_map_behind(port.value)) {
      found->second = zipped(found->second.items[0], *zip_map);
    } else if (port.declaration->type.is_optional && !find_port(original.outputs, flag)) {
      const auto presence = outputs.extract(flag);
      const Datum no = Datum::of({ElementType::kBool, {}, {0}});
      if (presence && presence.mapped() == no) found->second = {};
    }
  }
}

}  // namespace cleave::verification
