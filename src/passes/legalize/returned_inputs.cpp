// For a target that cannot return an input, the output becomes a copy with a name of its own.
#include <fmt/format.h>

#include <set>

#include "passes/legalize/legality.h"
#include "passes/legalize/legalize.h"

namespace cleave::legalize {

bool copy_returned_inputs(Workspace& workspace) {
  // A rest reads the input itself, and so keeps its name.
  const std::vector<Port> inputs = unreturnable_inputs(workspace);
  if (inputs.empty() || workspace.options.rest) return false;
  std::set<std::string, std::less<>> names;
  for (const Value& value : workspace.model.values) names.insert(value.name);
  Builder b(workspace, workspace.model.graph);
  workspace.source = nullptr;
  bool has_changed = false;
  for (const Port& input : inputs) {
    const std::string name = input.value->name + std::string(kReturnedSuffix);
    if (names.contains(name) || !input.declaration->type.is_tensor()) continue;
    input.value->is_output = false;
    Value* copy = b.add_output(b.unshared_op("Identity", {input.value}));
    copy->name = name;
    copy->name_is_hint = false;
    for (Port& output : b.graph().outputs) {
      if (output.value == input.value) output.value = copy;
    }
    workspace.journal.add_note(
        nullptr,
        {"note.renamed-output",
         fmt::format("the output '{}' is now called '{}'", input.value->name, name),
         fmt::format("{} cannot return an input under its own name", workspace.target.name),
         "read it by the new name, or by its place, which is the same"});
    has_changed = true;
  }
  return has_changed;
}

}  // namespace cleave::legalize
