#include "verify/interface.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "verify/flat_lists.h"

namespace cleave::verification {
namespace {

std::vector<Diagnostic> unmatched(std::string_view role, const std::vector<Port>& first,
                                  const std::vector<Port>& second) {
  std::vector<Diagnostic> problems;
  const auto report = [&](std::string_view model, const std::string& name) {
    problems.push_back({"verify.interface",
                        fmt::format("only the {} model has the {} '{}'", model, role, name),
                        "inputs and outputs are matched by name",
                        "give the original model first, and the one made from it second"});
  };
  std::set<std::string> lists;
  std::set<std::string> alone;
  for (const Port& port : first) {
    alone.insert(port.value->name);
    if (port.declaration->type.is_sequence) lists.insert(port.value->name);
  }
  const std::set<std::string> names = alone;
  for (const Port& port : second) {
    const std::string& name = port.value->name;
    const bool is_part = !names.contains(name) && lists.contains(list_name(name));
    const Port* whole = name.ends_with(".present") ? find_port(first, list_name(name)) : nullptr;
    if (!is_part && !names.contains(name) && whole && whole->declaration->type.is_optional)
      continue;
    if (!is_part && !names.contains(name)) report("second", name);
    alone.erase(is_part ? list_name(name) : name);
  }
  for (const std::string& name : alone) {
    // A list input whose length is given as 0 leaves no trace.
    if (role != "input" || !lists.contains(name)) report("first", name);
  }
  return problems;
}

}  // namespace

std::vector<Diagnostic> compare_interfaces(const Model& first, const Model& second,
                                           const Pins& pins) {
  std::vector<Port> ours = feedable_inputs(first);
  std::vector<Port> theirs = feedable_inputs(second);
  const std::vector<std::string> names = names_of(ours);
  const std::set<std::string_view> known(names.begin(), names.end());
  // A further input does no harm if it has a default.
  std::erase_if(theirs, [&](const Port& port) {
    return port.value->initializer && !known.contains(port.value->name);
  });
  std::erase_if(ours, [&](const Port& port) {
    return pins.values.contains(port.value->name) && !find_port(theirs, port.value->name);
  });
  std::vector<Diagnostic> problems = unmatched("input", ours, theirs);
  std::ranges::move(unmatched("output", first.graph->outputs, second.graph->outputs),
                    std::back_inserter(problems));
  return problems;
}

}  // namespace cleave::verification
