#include "verify/given_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/refusal.h"
#include "base/suggest.h"
#include "verify/flat_lists.h"
#include "verify/npz.h"
#include "verify/test_data.h"

namespace cleave::verification {
namespace {

/// Adds the pinned values that a set of inputs lacks, and refuses it if it contradicts a pin.
void apply_pins(const Pins& pins, Values& given) {
  for (const auto& [name, value] : pins.values) given.try_emplace(name, Datum::of(value));
  for (const auto& [name, datum] : given) {
    const bool is_list = datum.kind == Datum::Kind::kList;
    for (size_t i = 0; i < datum.items.size(); ++i) {
      pins.check(is_list ? fmt::format("{}.{}", name, i) : name, datum.items[i]);
    }
  }
}

namespace fs = std::filesystem;

void check_type(const Port& port, Datum& datum) {
  const ElementType declared = port.declaration->type.element;
  for (Array& array : datum.items) {
    if (adopt_type(array, declared)) continue;
    throw Refusal({"inputs.wrong-type",
                   fmt::format("the value for '{}' is {}", port.value->name, name_of(array.type)),
                   fmt::format("the model takes {}", name_of(declared)),
                   fmt::format("convert it to {} before saving it", name_of(declared))});
  }
}

/// Puts lists together, and gives numpy.savez's positional arrays to the inputs in order.
Values match(Values stored, const Graph& graph, const Pins& pins) {
  Values values;
  std::set<std::string> names;
  std::vector<std::string> missing;
  size_t position = 0;
  for (const Port& port : graph.inputs) {
    const std::string& name = *names.insert(port.value->name).first;
    const bool has_default = port.value->initializer || pins.values.contains(name);
    std::optional<Datum> datum = take_whole(stored, name);
    if (!datum && !has_default) datum = take_whole(stored, fmt::format("arr_{}", position++));
    if (datum) {
      check_type(port, *datum);
      values[name] = *std::move(datum);
    } else if (port.declaration->type.is_optional && !has_default) {
      values[name] = {};
    } else if (!has_default) {
      missing.push_back(name);
    }
  }
  if (!stored.empty()) {
    const std::string& stray = stored.begin()->first;
    throw Refusal({"inputs.unknown", fmt::format("the model has no input '{}'", stray),
                   "each array is named after its input", suggest(stray, names)});
  }
  if (!missing.empty()) {
    throw Refusal({"inputs.missing", fmt::format("there is no value for '{}'", missing.front()),
                   "the model needs all its inputs",
                   "give an .npz file with an array of that name, or a folder with input_0.pb, "
                   "input_1.pb, ..."});
  }
  apply_pins(pins, values);
  return values;
}

Values read_set(const fs::path& path, const Graph& graph, const Pins& pins) {
  Result<Values> values = catch_refusal<Result<Values>>(path, [&] {
    return match(fs::is_directory(path) ? read_test_data(path, required_inputs(graph))
                                        : read_npz(fs::canonical(path)),
                 graph, pins);
  });
  if (!values) throw Refusal(values.error());
  return *std::move(values);
}

std::set<fs::path> sets_in(const fs::path& path) {
  std::set<fs::path> sets;
  if (fs::is_directory(path)) {
    for (const fs::path& entry : fs::directory_iterator(path)) {
      if (entry.filename().string().starts_with("test_data_set_")) sets.insert(entry);
    }
  }
  if (sets.empty()) sets.insert(path);
  return sets;
}

/// An engine trusts an array's shape, so a caller's must have that many elements.
void check_whole(const Values& feed) {
  for (const auto& [name, datum] : feed) {
    const auto is_whole = [](const Array& array) {
      if (!checked_product(array.shape)) return false;
      if (array.type == ElementType::kString) return array.strings.size() == array.size();
      return array.type == ElementType::kUndefined ||
             array.bytes.size() == packed_size(array.type, array.size());
    };
    const bool has_item = datum.kind != Datum::Kind::kTensor || datum.items.size() == 1;
    if (has_item && std::ranges::all_of(datum.items, is_whole)) continue;
    throw Refusal({"inputs.wrong-type",
                   fmt::format("the value for '{}' is not a whole tensor", name),
                   "its contents do not match its shape", "give as many elements as it has"});
  }
}

}  // namespace

std::vector<Values> given_inputs(const VerifyOptions& options, const Graph& graph,
                                 const Pins& pins) {
  std::vector<Values> sets;
  for (const fs::path& path : options.inputs) {
    for (const fs::path& set : sets_in(path)) sets.push_back(read_set(set, graph, pins));
  }
  for (const Values& feed : options.feeds) {
    check_whole(feed);
    sets.push_back(match(feed, graph, pins));
  }
  return sets;
}

}  // namespace cleave::verification
