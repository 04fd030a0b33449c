#include "verify/given_inputs.h"

#include <fmt/format.h>

#include <set>

#include "base/refusal.h"
#include "base/suggest.h"
#include "verify/flat_lists.h"
#include "verify/npz.h"
#include "verify/test_data.h"

namespace cleave::verification {
namespace {

namespace fs = std::filesystem;

void check_type(const Port& port, Datum& datum) {
  const ElementType declared = port.declaration->type.element;
  for (Array& array : datum.items) {
    const bool is_bare = array.type == ElementType::kUndefined;
    if (is_bare && array.bytes.size() == packed_size(declared, array.size())) array.type = declared;
    if (array.type == declared) continue;
    throw Refusal({"inputs.wrong-type",
                   fmt::format("the value for '{}' is {}", port.value->name, name_of(array.type)),
                   fmt::format("the model takes {}", name_of(declared)),
                   fmt::format("convert it to {} before saving it", name_of(declared))});
  }
}

/// Puts lists together, and gives numpy.savez's positional arrays to the inputs in order.
Values match(Values stored, const Graph& graph) {
  Values values;
  std::set<std::string> names;
  std::vector<std::string> missing;
  size_t position = 0;
  for (const Port& port : graph.inputs) {
    const std::string& name = *names.insert(port.value->name).first;
    const bool has_default = port.value->initializer != nullptr;
    std::optional<Datum> datum = take_whole(stored, name);
    if (!datum && !has_default) datum = take_whole(stored, fmt::format("arr_{}", position++));
    if (datum) {
      check_type(port, *datum);
      values[name] = *std::move(datum);
    } else if (port.declaration->type.is_optional) {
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
  return values;
}

Trial read_trial(const fs::path& path, const Graph& graph) {
  Result<Values> values = catch_refusal<Result<Values>>(path, [&] {
    if (fs::is_directory(path)) return match(read_test_data(path, required_inputs(graph)), graph);
    return match(read_npz(fs::canonical(path)), graph);
  });
  if (!values) throw Refusal(values.error());
  return {[values = *std::move(values)](int) { return values; }};
}

}  // namespace

std::vector<Trial> given_trials(const fs::path& path, const Graph& graph) {
  std::set<fs::path> sets;
  if (fs::is_directory(path)) {
    for (const fs::path& entry : fs::directory_iterator(path)) {
      if (entry.filename().string().starts_with("test_data_set_")) sets.insert(entry);
    }
  }
  if (sets.empty()) sets.insert(path);
  std::vector<Trial> trials;
  trials.reserve(sets.size());
  for (const fs::path& set : sets) trials.push_back(read_trial(set, graph));
  return trials;
}

}  // namespace cleave::verification
